// The two interrupt controllers: the cores' own, and behind it the one for peripherals.
#pragma once

#include "libsys/abi.h"

namespace barempi::kernel::board {

/// Once: masks every peripheral, and routes them all to core 0.
void prepare_interrupts();
/// On each core: lets its timer and the other cores interrupt it.
void start_interrupts(sys::CoreId core);

} // namespace barempi::kernel::board
