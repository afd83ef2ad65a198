#include "host/barempi/pc_image.h"

#include "host/barempi/tool.h"
#include "host/common/draft_file.h"
#include "host/common/problem.h"
#include "libposix/scratch_folder.h"

namespace barempi::host {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view packages = "grub-common grub-pc-bin grub-efi-amd64-bin xorriso mtools";

constexpr std::string_view grub_script = R"(insmod all_video
multiboot2 /boot/kernel
module2 --nounzip /boot/barempi.bin
boot
)";

void add_file(const fs::path& path, Bytes content) {
    fs::create_directories(path.parent_path());
    DraftFile file(path, 0644);
    file.write(content);
    file.commit();
}

/// Checks that GRUB is installed for BIOS and for UEFI, since grub-mkrescue would silently leave a
/// missing one out.
void check_for_grub() {
    for (const auto& [platform, package] :
         {std::pair{"i386-pc", "grub-pc-bin"}, {"x86_64-efi", "grub-efi-amd64-bin"}}) {
        if (std::error_code ignored; !fs::exists(fs::path("/usr/lib/grub") / platform, ignored)) {
            throw Problem(status::failed, "{} is missing; install it (apt install {})", package,
                          packages);
        }
    }
}

} // namespace

void write_pc_image(const std::string& path, const BootImage& image) {
    DraftFile file(path, 0600);
    check_for_grub();
    const posix::ScratchFolder folder;
    add_file(folder.path() + "/tree/boot/kernel", posix::read_file(image.kernel_path()));
    add_file(folder.path() + "/tree/boot/barempi.bin", image.joined());
    add_file(folder.path() + "/tree/boot/grub/grub.cfg", text_bytes(grub_script));
    run_tool({.arguments = {"grub-mkrescue", "--fonts=", "--locales=", "--themes=", "-o", "image",
                            "tree", "-quiet", "-volid", "BAREMPI"},
              .directory = folder.path()},
             packages);
    file.write(posix::read_file(folder.path() + "/image"));
    file.commit();
}

} // namespace barempi::host
