#include "host/barempi/arm_image.h"

#include "host/barempi/disk_image.h"
#include "libposix/descriptor.h"

namespace barempi::host {

/// Since it names no device tree, the loader passes on its own.
void write_arm_image(const std::string& path, const BootImage& image) {
    const Bytes menu =
        text_bytes("default barempi\nlabel barempi\n  kernel /Image\n  initrd /barempi.bin\n");
    write_disk_image(path, {{"Image", posix::read_file(image.kernel_path())},
                            {"barempi.bin", image.joined()},
                            {"extlinux/extlinux.conf", {menu.begin(), menu.end()}}});
}

} // namespace barempi::host
