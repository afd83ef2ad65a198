#include "libsettings/node_settings.h"
#include "libsettings/trailer.h"

#include <gtest/gtest.h>

namespace barempi::settings {
namespace {

ParsedSettings parse(std::string_view text) {
    return parse_settings(text_bytes(text));
}

TEST(NodeSettings, ReadsWhatItWrites) {
    NodeSettings settings;
    EXPECT_EQ(parse(settings.to_text()).settings, settings);
    settings.set("gateway", "10.1.0.1");
    settings.set("address", "10.1.2.3/16");
    settings.set("name", "attic-2");
    settings.set("classic", "yes");
    const ParsedSettings parsed = parse(settings.to_text());
    EXPECT_EQ(parsed.settings, settings);
    EXPECT_TRUE(parsed.complaints.empty());
    EXPECT_EQ(settings.address, (net::IpSettings{0x0a010203, 0xffff0000, 0x0a010001}));
}

TEST(NodeSettings, TakesWhatPeopleAndTheirEditorsWrite) {
    using namespace std::string_view_literals;
    const ParsedSettings parsed =
        parse("\xef\xbb\xbfNAME\t=\"Pi\" # mine\r\n; note\rname =\nClassic=On\naddress=DHCP\0\0"sv);
    EXPECT_TRUE(parsed.complaints.empty());
    EXPECT_EQ(parsed.settings.name, "Pi");
    EXPECT_TRUE(parsed.settings.classic);
    EXPECT_FALSE(parsed.settings.address);
}

TEST(NodeSettings, NamesEachWrongLineAndKeepsTheOthers) {
    for (const std::string line :
         {"name", "name = a b", "nmae = a", "address = 10.0.0.1", "address = 10.0.0.256/24",
          "address = 10.0.0.1/33", "address = 10.0.0.0/24", "address = 10.0.0.1/24x",
          "gateway = 10.0.0.1", "gateway = router", "classic = maybe", "= 3"}) {
        const ParsedSettings parsed = parse("name = kept\n\n" + line + "\nclassic = no\n");
        ASSERT_EQ(parsed.complaints.size(), 1) << line;
        EXPECT_TRUE(parsed.complaints[0].starts_with("node.txt:3: \"")) << parsed.complaints[0];
        EXPECT_EQ(parsed.settings, parse("name = kept").settings) << line;
    }
}

TEST(Trailer, EndsAtItsSecondMarkWhateverLiesInMemoryBeyond) {
    const std::string mark(end_mark);
    const std::string text = "key" + mark + "settings" + mark + "stale" + mark;
    const auto trailer = Trailer::open(text_bytes(text));
    ASSERT_TRUE(trailer);
    EXPECT_EQ(as_text(trailer->key), "key");
    EXPECT_EQ(as_text(trailer->settings), "settings");
    EXPECT_FALSE(Trailer::open(text_bytes("key" + mark + "settings")));
    EXPECT_FALSE(Trailer::open({}));
}

} // namespace
} // namespace barempi::settings
