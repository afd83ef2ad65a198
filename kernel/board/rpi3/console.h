// The PL011 UART on pins 8 and 10 of the header, at 115,200 baud.
#pragma once

namespace barempi::kernel::board {

void start_console();

} // namespace barempi::kernel::board
