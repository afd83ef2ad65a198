// The end of a process. The rank ends with its first process, and with one that ends while it uses
// MPI. Any other leaves, and its parent learns why.
#pragma once

#include "liblinux/task.h"

namespace barempi::liblinux {

[[noreturn]] void end_process(const sys::Ending& ending);
/// Ends the address space of a process that has ended, or goes on in another.
[[noreturn]] void leave_space();

/// Makes this the address space that the node's other ranks read, at the start of MPI.
int64_t become_member();
/// A forked child is not that one.
bool is_rank_member();
void forget_membership();

// The caller of these two holds the family's lock.
void remove_task(Task& task);
SignalInfo signal_for_end_of(const Task& zombie);

} // namespace barempi::liblinux
