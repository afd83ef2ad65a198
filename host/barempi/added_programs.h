// The programs of --add.
#pragma once

#include "host/common/boot_image.h"
#include "host/common/problem.h"

namespace barempi::host {

/// A classic job has no mpirun to serve its files, so a dynamic program brings its libraries.
void add_programs(BootImage& image, const Words& paths);

} // namespace barempi::host
