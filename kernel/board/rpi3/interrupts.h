// The two interrupt controllers: the cores' own, and behind it the one for peripherals.
#pragma once

#include "libsys/abi.h"

namespace barempi::kernel::board {

constexpr uint64_t peripherals = 0x3f000000;

/// The boot core calls this once. It masks every peripheral, and routes them all to core 0.
void prepare_interrupts();

} // namespace barempi::kernel::board
