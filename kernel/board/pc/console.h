// The first serial port, a 16550, at 115,200 baud.
#pragma once

namespace barempi::kernel::board {

void start_console();

} // namespace barempi::kernel::board
