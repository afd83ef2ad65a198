// Questions and requests to the VideoCore's firmware, over its mailbox's property channel.
#pragma once

#include "libsys/abi.h"

namespace barempi::kernel::board::firmware {

enum class Clock : uint32_t { uart = 2, arm = 3 };

/// The RAM that the VideoCore leaves to the ARM cores, of the first GiB.
Range memory();
std::array<uint8_t, 6> mac_address();
uint32_t rate_hz(Clock clock);
/// The cores start at half speed. The firmware still slows them when they are too hot.
void run_at_full_speed();
void power_usb();

} // namespace barempi::kernel::board::firmware
