// The image of a card that a Raspberry Pi boots from.
#pragma once

#include "host/common/boot_image.h"

namespace barempi::host {

/// `firmware` is the folder with Raspberry Pi's own boot files. Without it, this tells the user
/// which files the card lacks.
void write_pi_image(const std::string& path, const BootImage& image,
                    const std::optional<std::string>& firmware);

} // namespace barempi::host
