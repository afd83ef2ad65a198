#include "host/common/hostfile.h"
#include "host/common/problem.h"
#include "host/common/values.h"

#include <gtest/gtest.h>

namespace barempi::host {
namespace {

uint32_t resolve(const std::string& name) {
    if (name == "nowhere") {
        throw std::runtime_error("Name or service not known");
    }
    return std::hash<std::string>()(name == "alias" ? "a" : name);
}

std::string text_of(const std::vector<Host>& hosts) {
    std::string text;
    for (const Host& host : hosts) {
        text += fmt::format("{}={} ", host.name, host.slots ? std::to_string(*host.slots) : "all");
    }
    return text;
}

/// The hosts as "name=slots", or the complaint.
std::string read(const std::string& content) {
    try {
        HostList list(resolve);
        list.add_file_content("boards", text_bytes(content));
        return text_of(list.hosts());
    } catch (const Problem& problem) {
        return problem.what();
    }
}

std::string utf16(std::u16string_view text, bool big_endian) {
    std::string bytes;
    for (char16_t unit : text) {
        bytes += {static_cast<char>(big_endian ? unit >> 8 : unit),
                  static_cast<char>(big_endian ? unit : unit >> 8)};
    }
    return bytes;
}

TEST(Hostfile, ReadsEveryForm) {
    EXPECT_EQ(read("a\nb slots=2\nc:3\nd port=6661\n10.0.0.1:6662\ne:128\nf:1024 slots=4\n"),
              "a=all b=2 c=3 d:6661=all 10.0.0.1:6662=all e=128 f:1024=4 ");
    EXPECT_EQ(read("10.0.0.1:6660:0\n10.0.0.1:6660:1\n10.0.0.1:6661:0\n"),
              "10.0.0.1=2 10.0.0.1:6661=1 ");
}

TEST(Hostfile, ReadsTheSettingsOfOtherMpis) {
    EXPECT_EQ(read("me@a cpu=2\nb:3 user=me\nc max-slots=4\nd slots=1 max_slots=200"),
              "a=2 b=3 c=4 d=1 ");
}

TEST(Hostfile, ExpandsRanges) {
    EXPECT_EQ(read("pi[08-10] slots=2\nr[1-2]n[9,11]"),
              "pi08=2 pi09=2 pi10=2 r1n9=all r1n11=all r2n9=all r2n11=all ");
    HostList list(resolve);
    list.add_list("10.0.0.[9-10,3]:2,a:[7000-7001]");
    EXPECT_EQ(text_of(list.hosts()), "10.0.0.9=2 10.0.0.10=2 10.0.0.3=2 a:7000=all a:7001=all ");
}

TEST(Hostfile, ARepeatedHostAddsUpUnderAnyOfItsNames) {
    EXPECT_EQ(read("a\nb:2\nA\nalias slots=3\nb\nb port=6661"), "a=5 b=3 b:6661=all ");
}

TEST(Hostfile, AListPicksFromItOrAddsToIt) {
    HostList file(resolve);
    file.add_file_content("boards", text_bytes("a:2\nb\nc:7000 slots=3\nc:7001\nb:7000"));
    for (const auto& [entries, expected] :
         std::initializer_list<std::pair<const char*, const char*>>{
             {"b,alias", "b=all alias=2 "},
             {"a:5", "a=5 "},
             {"c", "c:7000=3 c:7001=all "},
             {"c:7001,c:1", "c:7001=all c:7000=1 "},
             {"z,a", "z=all a=2 "},
             {"c:6660", "a=2 b=all c:7000=3 c:7001=all b:7000=all c=all "}}) {
        HostList list(resolve);
        list.add_list(entries);
        EXPECT_EQ(text_of(pick_hosts(file.hosts(), list.hosts())), expected) << entries;
    }
}

TEST(Hostfile, ReadsWhatAnyEditorSaves) {
    const std::string expected = "a=2 b=all ";
    for (const std::string& content : {std::string("# boards\n\n\ta\tSLOTS = 2  # fast\n  B"),
                                       std::string("a:2\r\nb\r\n"), std::string("a:2\rb\r"),
                                       std::string("\xef\xbb\xbf"
                                                   "a\xc2\xa0slots=2\nb\n"),
                                       utf16(u"\ufeff# büro €\r\na:2\r\nb", false),
                                       utf16(u"\ufeffa:2\nb\n", true), utf16(u"a:2\nb\n", false)}) {
        EXPECT_EQ(read(content), expected);
    }
}

TEST(Hostfile, RefusesAnythingElseWithFileLineAndCause) {
    for (const auto& [line, complaint] : std::initializer_list<std::pair<const char*, const char*>>{
             {"b slots=two", "\"slots=two\" is not a number"},
             {"b slots=0", "0 is out of range; give a number from 1 to 128"},
             {"b:500", "500 is neither slots (up to 128) nor a port (1024 and up)"},
             {"b:2 slots=3", "the number of slots is given twice"},
             {"b c", "\"c\" is neither slots=N nor port=N; write one host on each line"},
             {"b,c", "\"b,c\" is not a host name or an IPv4 address"},
             {"b slots=3 max_slots=2", "b has 3 slots, which is more than its max_slots"},
             {"b binding=x",
              "\"binding=x\" is no setting of a node; it has slots, max_slots and port"},
             {"me@", "\"\" is not a host name or an IPv4 address"},
             {"b[3-1]", "3-1 runs backwards; write the lower number first"},
             {"b[1-3", "\"b[1-3\" is not a range of hosts; write one like pi[01-08]"},
             {"b[a-c]", "\"a\" is not a number"},
             {"b[0-999999999]", "b[0-999999999] is more than 256 nodes, the limit for a job"},
             {"b[1-99]c[1-99]", "b[1-99]c[1-99] is more than 256 nodes, the limit for a job"},
             {"b:", "\"\" is not a number"},
             {"::1", "\"::1\" has too many colons; nodes have IPv4 addresses only"},
             {"10.1",
              "\"10.1\" is not an IPv4 address: four numbers up to 255, without leading zeros"},
             {"a:128", "a now has more than 128 slots, the limit for a node"},
             {"nowhere", "cannot find the address of nowhere: Name or service not known"}}) {
        EXPECT_EQ(read(std::string("a\n\n") + line), std::string("boards:3: ") + complaint);
    }
    EXPECT_EQ(read("# none\n"), "boards names no host");
}

TEST(Hostfile, NamesTheLimitThatItPasses) {
    std::string many;
    for (int host = 0; host < 257; host++) {
        many += fmt::format("h{}\n", host);
    }
    EXPECT_EQ(read(many), "boards:257: there are more than 256 nodes, the limit for a job");
    EXPECT_EQ(read(std::string(mib + 1, '#')),
              "boards is larger than 1 MiB, the limit for a hostfile");
}

TEST(Values, SizesComeInTheSpellingsThatPeopleUse) {
    for (const char* text : {"1536", "1536M", "1536mb", "1.5G", "1.5 GiB", "1572864k"}) {
        EXPECT_EQ(parse_size(text, 1, 2 * gib), 1536 * mib) << text;
    }
    for (const char* text : {"", "G", "-1G", "1,5G", "1X", "3G", "nan", "1Gs"}) {
        EXPECT_THROW(parse_size(text, 1, 2 * gib), Problem) << text;
    }
}

} // namespace
} // namespace barempi::host
