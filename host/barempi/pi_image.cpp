#include "host/barempi/pi_image.h"

#include "host/barempi/disk_image.h"
#include "host/common/problem.h"
#include "host/common/values.h"
#include "libposix/descriptor.h"
#include "libsettings/trailer.h"
#include "libsys/board/pi.h"

#include <fmt/format.h>

namespace barempi::host {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view firmware_licence = "LICENCE.broadcom";
constexpr std::string_view firmware_home =
    "https://github.com/raspberrypi/firmware/tree/master/boot";

using Names = std::vector<std::string_view>;

/// A Pi 4 has its first loader in an EEPROM, and needs the device tree of its model.
Names firmware_files(const Board& board) {
    if (board == boards::rpi3) {
        return {"bootcode.bin", "start.elf", "fixup.dat"};
    }
    return {"start4.elf", "fixup4.dat", "bcm2711-rpi-4-b.dtb", "bcm2711-rpi-400.dtb",
            "bcm2711-rpi-cm4.dtb"};
}

/// The folder may be a card, on which names have any case, or a clone of Raspberry Pi's repository.
image::ArchiveFiles read_firmware(const fs::path& folder, const Names& wanted) {
    std::error_code error;
    if (!is_directory(folder, error)) {
        throw Problem(status::usage, "--firmware: {} is not a directory", folder.string());
    }
    image::ArchiveFiles files;
    for (const fs::path& place : {folder / "boot", folder}) {
        for (const auto& entry : fs::directory_iterator(place, error)) {
            const std::string name = lower_case(entry.path().filename().string());
            if (std::ranges::count(wanted, name) != 0) {
                files[name] = posix::read_file(entry.path());
            } else if (name == lower_case(firmware_licence)) {
                files[std::string(firmware_licence)] = posix::read_file(entry.path());
            }
        }
    }
    std::erase_if(files, [](const auto& file) { return file.second.empty(); });
    return files;
}

/// A Pi 4 finds its archive through the device tree, so any address would do for it.
std::string config_text(const Board& board) {
    return fmt::format(
        "# For the Raspberry Pi's firmware. The node's own settings are in node.txt.\r\n"
        "arm_64bit=1\r\n"
        "kernel=kernel8.img\r\n"
        "kernel_address=0x200000\r\n"
        "initramfs barempi.bin,key,end.bin,node.txt,end.bin {:#010x}\r\n"
        "gpu_mem=32\r\n"
        "disable_splash=1\r\n{}",
        sys::pi::archive_address, board == boards::rpi4 ? "enable_gic=1\r\n" : "");
}

} // namespace

void write_pi_image(const std::string& path, const BootImage& image,
                    const std::optional<std::string>& firmware) {
    const Names wanted = firmware_files(image.board());
    auto files = firmware ? read_firmware(*firmware, wanted) : image::ArchiveFiles{};
    Names missing;
    std::ranges::copy_if(wanted, std::back_inserter(missing),
                         [&](auto name) { return !files.contains(std::string(name)); });
    if (firmware && !missing.empty()) {
        throw Problem(status::failed, "{} lacks {}; Raspberry Pi publishes them at {}", *firmware,
                      fmt::join(missing, ", "), firmware_home);
    }

    auto add_text = [&](const char* name, std::string_view text) {
        files[name].assign(text_bytes(text).begin(), text_bytes(text).end());
    };
    files["kernel8.img"] = posix::read_file(image.kernel_path());
    files["barempi.bin"] = image.archive();
    add_text("config.txt", config_text(image.board()));
    add_text("key", image.key().to_text());
    add_text("node.txt", image.settings.to_text());
    add_text("end.bin", settings::end_mark);
    write_disk_image(path, files);

    if (!missing.empty()) {
        fmt::print(stderr,
                   "barempi: {} lacks {}, without which no board boots; Raspberry Pi publishes "
                   "them at {}; give --firmware DIR, or copy them to the card\n",
                   path, fmt::join(missing, ", "), firmware_home);
    }
}

} // namespace barempi::host
