// What the chips of the Pi 3 and the Pi 4 have in common (BCM2835 and BCM2711 ARM Peripherals).
#pragma once

#include "kernel/arch/aarch64/register.h"

namespace barempi::kernel::board::pi {

/// Maps the peripherals at this address, starts the console on pins 8 and 10 of the header at
/// 115,200 baud, and has the cores run at full speed.
void start(uint64_t peripherals);
bool is_started();
arch::Register peripheral(uint64_t offset);

/// Powers the USB controller, and returns its address.
uint64_t start_usb();
[[noreturn]] void reset();

} // namespace barempi::kernel::board::pi
