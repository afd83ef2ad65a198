// Starting and stopping a PC's other cores.
#pragma once

#include "kernel/board/pc/acpi.h"

namespace barempi::kernel::board {

/// Chooses the processors to use, and resets them. They need 5 ms before `start_cores`.
void reset_cores(std::span<const Acpi::Processor> processors);
void start_cores(sys::NodeInfo& info);
void stop_cores();

} // namespace barempi::kernel::board
