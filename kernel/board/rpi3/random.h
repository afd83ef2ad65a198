// The BCM2837's generator of random numbers.
#pragma once

namespace barempi::kernel::board {

void start_generator();

} // namespace barempi::kernel::board
