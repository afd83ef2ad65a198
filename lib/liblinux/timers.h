// A process's timers. The kernel has one alarm for each of its two clocks, which liblinux sets to
// the earliest, and the thread that it alerts sends the signals.
#pragma once

#include "liblinux/task.h"

namespace barempi::liblinux::timers {

/// An address space calls this at its start, with the process whose timers it keeps.
void start(Task& task);
/// Sends the signals of the timers that have expired, and sets the alarms anew.
void expire();
/// The same, but cheap, and only for the timers that run while a process sleeps.
void expire_if_due();
/// Holds the alarms back for a moment after a handler. Otherwise a timer that is quicker than its
/// signal would keep the program from running.
void give_program_a_turn();
/// Deletes those that an exec does not keep. The caller holds the family's lock.
void prepare_exec(Task& task);

} // namespace barempi::liblinux::timers
