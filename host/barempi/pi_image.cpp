#include "host/barempi/pi_image.h"

#include "host/barempi/disk_image.h"
#include "host/common/problem.h"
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

/// The folder may be a card, on which names have any case, or a clone of Raspberry Pi's repository.
image::ArchiveFiles read_firmware(const fs::path& folder) {
    std::error_code error;
    if (!is_directory(folder, error)) {
        throw Problem(status::usage, "--firmware: {} is not a directory", folder.string());
    }
    image::ArchiveFiles files;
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

void write_pi_image(const std::string& path, const BootImage& image,
                    const std::optional<std::string>& firmware) {
    auto files = firmware ? read_firmware(*firmware) : image::ArchiveFiles{};
    std::vector<std::string_view> missing;
    std::ranges::copy_if(firmware_files, std::back_inserter(missing),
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
    add_text("config.txt", config_text());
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
