// Arm's Generic Interrupt Controller, in version 2 or 3.
#pragma once

#include "kernel/board/arm64/device_tree.h"

namespace barempi::kernel::board {

/// The boot core calls this once. It masks every device, and routes those of the network to itself.
void prepare_gic(const DeviceTree::Gic& found);

} // namespace barempi::kernel::board
