// Measures the time-stamp counter and the APIC timer against ACPI's timer, whose rate is fixed.
#pragma once

#include "kernel/address.h"

namespace barempi::kernel::board {

/// Call it on the boot core. It takes 5 ms.
void calibrate_clocks(uint16_t timer_port, sys::NodeInfo& info);

} // namespace barempi::kernel::board
