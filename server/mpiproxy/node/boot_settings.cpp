#include "server/mpiproxy/node/boot_settings.h"

#include "libimage/archive.h"
#include "libsettings/node_settings.h"
#include "libsettings/text_file.h"
#include "libsettings/trailer.h"
#include "libsys/kernel.h"

namespace barempi::proxy {
namespace {

std::string board() {
    return std::string(field_text(sys::kernel::info().board));
}

/// Names the node by the second half of its MAC address, since the first half identifies only the
/// maker.
std::string name_from(net::Mac mac) {
    std::array<char, 16> name{};
    std::snprintf(name.data(), name.size(), "-%02x%02x%02x", mac[3], mac[4], mac[5]);
    return board() + name.data();
}

} // namespace

BootSettings read_boot_settings(net::Mac mac, void (*log)(std::string_view)) {
    namespace file = image::archive_file;
    const Bytes loaded(pointer_to(sys::layout::archive.begin), sys::kernel::info().archive_size);
    const auto archive = *image::Archive::open(loaded);
    const auto trailer = settings::Trailer::open(loaded.subspan(archive.bytes().size()));
    if (!trailer) {
        throw std::runtime_error("the key or node.txt is missing, or they are larger than 64 KiB");
    }
    std::string key_text = settings::decode_text(trailer->key);
    std::erase(key_text, '\0');
    const auto key = wire::Key::from_text(key_text);
    if (!key) {
        throw std::runtime_error("the file \"key\" is not a key, which is 64 hexadecimal digits");
    }
    const auto [wanted, complaints] = settings::parse_settings(trailer->settings);
    for (const std::string& complaint : complaints) {
        log(complaint + "\n");
    }

    Settings settings{.key = *key,
                      .name = wanted.name.empty() ? name_from(mac) : wanted.name,
                      .board = board(),
                      .classic = wanted.classic,
                      .programs = {},
                      .log = log};
    if (archive.find(file::crowded)) {
        settings.spin = 10 * microsecond; // A spinning core may be what keeps its partner waiting.
    }
    if (archive.find(file::crowded) || archive.find(file::crowded_card)) {
        settings.busy_poll = 0;
    }
    for (size_t index = 0; index < archive.size(); index++) {
        if (const auto [name, content] = archive[index]; name.starts_with(file::program_prefix)) {
            settings.programs.emplace(name.substr(file::program_prefix.size()), content);
        } else if (name.starts_with(file::library_prefix)) {
            settings.libraries.emplace(name.substr(file::library_prefix.size()), content);
        } else if (name.starts_with(file::preloaded_prefix)) {
            settings.preloaded.emplace(name.substr(file::preloaded_prefix.size()), content);
        }
    }
    using wire::maintenance::Reply;
    const Reply facts{.board = wire::maintenance::to_name(board()),
                      .release = wire::maintenance::to_name(BAREMPI_VERSION),
                      .cores = sys::kernel::info().core_count,
                      .flags = (archive.find(file::updated) ? Reply::is_updated : 0U) |
                               (archive.find(file::crowded) ? Reply::is_crowded : 0U) |
                               (archive.find(file::crowded_card) ? Reply::has_crowded_card : 0U)};
    return {std::move(settings), wanted.address, trailer->whole, facts};
}

} // namespace barempi::proxy
