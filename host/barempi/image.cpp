// barempi image: the card that a board boots from.
#include "host/barempi/commands.h"
#include "host/barempi/disk_image.h"
#include "host/common/boot_image.h"
#include "host/common/flags.h"
#include "host/common/key_file.h"
#include "host/common/values.h"
#include "libposix/descriptor.h"
#include "libsettings/trailer.h"
#include "libsys/board/rpi3.h"

#include <fmt/format.h>

namespace barempi::host {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 3> firmware_files{"bootcode.bin", "start.elf", "fixup.dat"};
constexpr std::string_view firmware_licence = "LICENCE.broadcom";
constexpr std::string_view firmware_home =
    "https://github.com/raspberrypi/firmware/tree/master/boot";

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
    Flags flags("barempi image", "--board rpi3 -o FILE [FLAGS]",
                "Writes the image of a card that a board boots from. One image serves a whole\n"
                "cluster. The settings go to node.txt on the card, where they can be edited.");
    flags.add("--board", "rpi3", "The kind of node",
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
    if (!options.board || *options.board != boards::rpi3) {
        throw Problem(status::usage, "give --board rpi3, the only board with an image so far");
    }
    if (options.output.empty()) {
        throw Problem(status::usage, "name the image with -o FILE");
    }
    as_usage([&] { options.settings.check(); });
    return options;
}

/// The folder may be a card, on which names have any case, or a clone of Raspberry Pi's repository.
core::ArchiveFiles read_firmware(const fs::path& folder) {
    std::error_code error;
    if (!is_directory(folder, error)) {
        throw Problem(status::usage, "--firmware: {} is not a directory", folder.string());
    }
    core::ArchiveFiles files;
    for (const fs::path& place : {folder / "boot", folder}) {
        for (const auto& entry : fs::directory_iterator(place, error)) {
            const std::string name = lower_case(entry.path().filename().string());
            if (std::ranges::find(firmware_files, name) != firmware_files.end()) {
                files[name] = posix::read_file(entry.path());
            } else if (name == lower_case(firmware_licence)) {
                files[std::string(firmware_licence)] = posix::read_file(entry.path());
            }
        }
    }
    std::erase_if(files, [](const auto& file) { return file.second.empty(); });
    return files;
}

std::string config_text() {
    return fmt::format(
        "# For the Raspberry Pi's firmware. The node's own settings are in node.txt.\r\n"
        "arm_64bit=1\r\n"
        "kernel=kernel8.img\r\n"
        "kernel_address=0x80000\r\n"
        "initramfs barempi.bin,key,end.bin,node.txt,end.bin {:#010x}\r\n"
        "gpu_mem=32\r\n"
        "disable_splash=1\r\n",
        sys::rpi3::archive_address);
}

} // namespace

int image_command(const Words& words) {
    const auto options = parse(words);
    if (!options) {
        return 0;
    }
    auto files = options->firmware ? read_firmware(*options->firmware) : core::ArchiveFiles{};
    std::vector<std::string_view> missing;
    std::ranges::copy_if(firmware_files, std::back_inserter(missing),
                         [&](auto name) { return !files.contains(std::string(name)); });
    if (options->firmware && !missing.empty()) {
        throw Problem(status::failed, "{} lacks {}; Raspberry Pi publishes them at {}",
                      *options->firmware, fmt::join(missing, ", "), firmware_home);
    }

    BootImage image(*options->board, load_key(options->key_file, true));
    std::ranges::for_each(options->programs, [&](auto& path) { image.add_program(path); });
    auto add_text = [&](const char* name, std::string_view text) {
        files[name].assign(text_bytes(text).begin(), text_bytes(text).end());
    };
    files["kernel8.img"] = posix::read_file(image.kernel_path());
    files["barempi.bin"] = image.archive();
    add_text("config.txt", config_text());
    add_text("key", image.key().to_text());
    add_text("node.txt", options->settings.to_text());
    add_text("end.bin", settings::end_mark);
    write_disk_image(options->output, files);

    if (!missing.empty()) {
        fmt::print(stderr,
                   "barempi: {} lacks {}, without which no board boots; Raspberry Pi publishes "
                   "them at {}; give --firmware DIR, or copy them to the card\n",
                   options->output, fmt::join(missing, ", "), firmware_home);
    }
    return 0;
}

} // namespace barempi::host
