// An image of a card or a stick: one FAT32 partition with some files, made by mtools without root.
#pragma once

#include "libimage/archive_builder.h"

namespace barempi::host {

/// Only its owner can read the image, as a key may be among the files. A file may have a folder of
/// its own.
void write_disk_image(const std::string& path, const image::ArchiveFiles& files);

} // namespace barempi::host
