// barempi image: what a node boots from.
#include "host/barempi/added_programs.h"
#include "host/barempi/arm_image.h"
#include "host/barempi/commands.h"
#include "host/barempi/pc_image.h"
#include "host/barempi/pi_image.h"
#include "host/common/flags.h"
#include "host/common/key_file.h"

namespace barempi::host {
namespace {

struct ImageOptions {
    const Board* board = nullptr;
    std::string output;
    std::optional<std::string> firmware;
    std::string key_file;
    Words programs;
    settings::NodeSettings settings;
};

void as_usage(const std::function<void()>& work) {
    try {
        work();
    } catch (const std::invalid_argument& error) {
        throw Problem(status::usage, "{}", error.what());
    }
}

std::optional<ImageOptions> parse(const Words& words) {
    ImageOptions options;
    auto setting = [&](const char* key) {
        return [&options, key](auto& text) { as_usage([&] { options.settings.set(key, text); }); };
    };
    Flags flags("barempi image", "--board BOARD -o FILE [FLAGS]",
                "Writes the image of a USB stick or CD for a PC, or of a card for a Raspberry Pi\n"
                "or another Arm machine. One image serves a whole cluster.");
    flags.add("--board", "pc|arm64|rpi3|rpi4", "The kind of node",
              [&](auto& text) { options.board = &Board::named(text); });
    flags.add("-o,--output", "FILE", "The image", [&](auto& text) { options.output = text; });
    flags.add("--firmware", "DIR", "Where Raspberry Pi's own boot files are",
              [&](auto& text) { options.firmware = text; });
    flags.add("--key", "FILE", "The key, made if it is missing (~/.config/barempi/key)",
              [&](auto& text) { options.key_file = text; });
    flags.add("--classic", "Also serve FreeNOS's protocol, which has no key",
              options.settings.classic);
    flags.add("--add", "PROGRAM", "Put a program in the image",
              [&](auto& text) { options.programs.push_back(text); });
    flags.add("--name", "NAME", "The node's name (made from its MAC address)", setting("name"));
    flags.add("--address", "CIDR", "A fixed address, such as 192.168.1.50/24 (DHCP)",
              setting("address"));
    flags.add("--gateway", "ADDRESS", "The router, with a fixed address", setting("gateway"));
    if (!flags.parse_all(words)) {
        return std::nullopt;
    }
    if (!options.board) {
        throw Problem(status::usage, "give --board pc, arm64, rpi3 or rpi4");
    }
    if (options.firmware && !options.board->name.starts_with("rpi")) {
        throw Problem(status::usage,
                      "--firmware is for a Raspberry Pi; leave it out for --board {}",
                      options.board->name);
    }
    if (options.output.empty()) {
        throw Problem(status::usage, "name the image with -o FILE");
    }
    as_usage([&] { options.settings.check(); });
    return options;
}

} // namespace

int image_command(const Words& words) {
    const auto options = parse(words);
    if (!options) {
        return 0;
    }
    BootImage image(*options->board, load_key(options->key_file, true));
    add_programs(image, options->programs);
    image.settings = options->settings;
    if (*options->board == boards::pc) {
        write_pc_image(options->output, image);
    } else if (*options->board == boards::arm64) {
        write_arm_image(options->output, image);
    } else {
        write_pi_image(options->output, image, options->firmware);
    }
    return 0;
}

} // namespace barempi::host
