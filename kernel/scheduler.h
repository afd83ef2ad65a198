// Who runs on a core. Servers preempt ranks, and equals take turns. A core has a timer only while
// a turn or a deadline is to end, so a rank that has its core to itself is never interrupted.
#pragma once

#include "kernel/core.h"

namespace barempi::kernel {

Nanoseconds now();

/// Books the time that a core has spent on its thread.
void charge(Core& core, Nanoseconds time);

void make_ready(Thread& thread);
/// Sends the running thread to the back of its queue.
void yield(Thread& thread);
/// Takes a thread off its core for good, whatever it was doing.
void withdraw(Thread& thread);

/// Releases the kernel lock, and runs the most urgent thread or halts.
[[noreturn]] void leave_kernel();

/// Lets the running rank keep its core a little longer. It can do so once for each server's turn.
void delay_servers(Core& core, Nanoseconds delay);
/// For sys::CoreInfo.
void count_entry(const Core& core);

} // namespace barempi::kernel
