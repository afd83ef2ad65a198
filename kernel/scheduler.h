// Decides which thread runs on a core. Servers preempt applications, and threads of equal priority
// take turns. A core has a timer only while a time slice, a deadline or an alarm is due, so a
// thread that has its core to itself is never interrupted.
#pragma once

#include "kernel/core.h"

namespace barempi::kernel {

Nanoseconds now();

/// Adds the time that a core has run its thread to the CPU time of that thread and of its space.
void charge(Core& core, Nanoseconds time);

void make_ready(Thread& thread);
/// Sends the running thread to the back of its queue.
void yield(Thread& thread);
/// Takes a thread off its core for good, whatever it was doing.
void withdraw(Thread& thread);

/// Releases the kernel lock, and runs the most urgent thread or halts.
[[noreturn]] void leave_kernel();

/// Lets the running application keep its core for `delay`, and at most 1 ms, although a server is
/// ready. A further call has no effect until another thread has run.
void delay_servers(Core& core, Nanoseconds delay);
/// Counts one entry into the kernel, in the core's sys::CoreInfo.
void count_entry(const Core& core);

} // namespace barempi::kernel
