// The image that a PC boots from: an ISO file that is a disk too, with GRUB for BIOS and for UEFI.
#pragma once

#include "host/common/boot_image.h"

namespace barempi::host {

void write_pc_image(const std::string& path, const BootImage& image);

} // namespace barempi::host
