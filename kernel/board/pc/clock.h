// Measures the time-stamp counter and the APIC timer against a counter whose rate is known.
#pragma once

#include "kernel/address.h"

namespace barempi::kernel::board {

/// Call it on the boot core. It takes 5 ms. The port is that of ACPI's timer, or 0.
void calibrate_clocks(uint16_t timer_port, sys::NodeInfo& info);

} // namespace barempi::kernel::board
