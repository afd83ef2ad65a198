// Looks at the threads of a child process, through /proc and ptrace. Where Linux forbids that, or a
// debugger is there first, these find nothing.
#pragma once

#include "libchannel/rank_state.h"
#include "libformats/thread_view.h"

#include <sys/types.h>

namespace barempi::proxy {

std::vector<formats::ThreadView> view_threads(pid_t process);
std::vector<formats::ThreadView> view_crashed_thread(pid_t process,
                                                     const channel::NativeCrash& crash);

} // namespace barempi::proxy
