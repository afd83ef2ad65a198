// What an AArch64 board and the architecture ask of each other.
#pragma once

#include "kernel/machine.h"

namespace barempi::kernel {

namespace arch {

/// Where a waiting core has to jump, with its MMU off.
extern "C" const std::byte core_entry[];

void start_clock(sys::NodeInfo& info);
/// The timer's interrupt stays raised until this is called.
void stop_timer();

} // namespace arch

namespace board {

/// Each core comes here from start.S, with its MMU and caches on and on its stack.
extern "C" [[noreturn]] void board_main(uint32_t core);
/// Finds out which interrupt is pending, if any, and enters the kernel for it.
extern "C" [[noreturn]] void take_interrupt();

} // namespace board

} // namespace barempi::kernel
