// What a rank asks of its platform. One ELF file runs both on our kernel and on Linux, so each of
// these finds out at run time which it has.
#pragma once

#include "libplatform/conventions.h"

namespace barempi::sys {

bool on_node();
Nanoseconds now();

/// Sleeps while a word of shared memory holds a value. It may also return for no reason.
void wait(const std::atomic<uint32_t>& word, uint32_t value);
/// Wakes all who sleep on a word. On a node, a server that is woken on this core preempts the
/// caller only after `delay`.
void wake(const std::atomic<uint32_t>& word, Nanoseconds delay = 0);
void yield();

/// A word that is not 0 while another thread is ready to run on this core. Linux does not tell, so
/// there it is always 0.
const std::atomic<uint32_t>& contention_flag(unsigned core);

/// Of a rank's processes, this makes the caller the one that its neighbours read.
void begin_mpi();
/// Makes sure that there is memory behind a part of this rank's Outbox.
[[nodiscard]] bool commit_outbox(Range range);

/// Another rank on this node.
struct Neighbour {
    unsigned slot;
    uint32_t process; ///< Its Linux process id.
};

/// Returns where this rank can read an address of the rank in `slot`. On Linux it cannot, and gets
/// null.
const std::byte* view_neighbour(unsigned slot, uint64_t address);
/// Copies from a neighbour's memory, once. On Linux that may be forbidden: then it returns false.
[[nodiscard]] bool read_neighbour(Neighbour neighbour, uint64_t address, MutableBytes out);
/// Whether to let neighbours write this rank's memory, which only Linux allows.
bool accepts_writes();
[[nodiscard]] bool write_neighbour(Neighbour neighbour, uint64_t address, Bytes data);

} // namespace barempi::sys
