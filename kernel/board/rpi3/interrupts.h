// The two interrupt controllers: the cores' own, and behind it the one for peripherals.
#pragma once

#include "libsys/abi.h"

namespace barempi::kernel::board {

/// The boot core calls this once. It masks every peripheral, and routes them all to core 0.
void prepare_interrupts();
/// Each core calls this to let its timer and the other cores interrupt it.
void start_interrupts(sys::CoreId core);

} // namespace barempi::kernel::board
