// A native rank as a process group: a script, its program, and their children.
#pragma once

#include <sys/types.h>

namespace barempi::proxy::process_group {

// These do what core::CoreClient's functions of the same names do.
bool catches(pid_t group, int signal);
void signal(pid_t group, int signal);

/// Whether all but one of its processes do nothing but wait for a child.
bool others_wait_for(pid_t group, pid_t one);

} // namespace barempi::proxy::process_group
