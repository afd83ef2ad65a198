// The disk of a generic Arm machine, for U-Boot or another loader that reads extlinux.conf.
#pragma once

#include "host/common/boot_image.h"

namespace barempi::host {

void write_arm_image(const std::string& path, const BootImage& image);

} // namespace barempi::host
