// Runs a signal's handler. A thread does that only from the kernel's trap, on a small stack of its
// own and outside any call, so the handler may do whatever Linux allows.
#pragma once

#include "liblinux/task.h"

namespace barempi::liblinux::signals {

/// Sets the process's trap handler.
void start_delivery();
/// From now on the process's faults are signals. Until then the kernel stops it at the first.
void trap_faults();

/// Ends the call of a thread for which `claim` holds, and takes the trap.
[[noreturn]] void return_through_trap(Thread& thread, int64_t result);
[[noreturn]] void return_from_handler();

} // namespace barempi::liblinux::signals
