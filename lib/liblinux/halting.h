// Halts all threads of a process for mpirun's --gdb and --core-dir. mpirun does the rest through
// the proxy, which can read and write the rank's memory. Nothing here takes a lock of the rest of
// liblinux before the halt is known, since a thread that has crashed may hold any.
#pragma once

#include "libformats/debug.h"
#include "liblinux/task.h"

namespace barempi::liblinux::halting {

inline formats::debug::Mode mode() {
    return process.block ? process.block->facts.debug_mode : formats::debug::Mode::off;
}

/// For a process that is about to run its first instruction. It may not return.
void start(Range auxiliary_vector, uint64_t entry, uint64_t stack);

/// For the trap handler. Returns whether it has dealt with the fault.
bool on_trap(Thread& self, sys::Registers& registers, const sys::Ending& fault);
/// For a thread that waits inside a Linux call.
void on_wait(Thread& self);
/// Does not return if the process is to halt first. It then comes here again.
void before_end(Thread& self, const sys::Ending& ending);

} // namespace barempi::liblinux::halting
