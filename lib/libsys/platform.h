// What a rank asks of its platform. One ELF file runs both on our kernel and on Linux, so each of
// these finds out at run time which it has.
#pragma once

#include "libsys/abi.h"

namespace barempi::sys {

bool on_node();
Nanoseconds now();

/// Sleeps while a word of shared memory holds a value. It may also return for no reason.
void wait(const std::atomic<uint32_t>& word, uint32_t value);
/// On a node, a sleeper that would take this core from the caller first waits for `delay`.
void wake(const std::atomic<uint32_t>& word, Nanoseconds delay = 0);
void yield();

/// A word that is not 0 while another thread is ready to run on this core. Linux does not tell, so
/// there it is always 0.
const std::atomic<uint32_t>& contention_flag(unsigned core);

/// Makes sure that there is memory behind a part of this rank's Outbox.
[[nodiscard]] bool commit_outbox(Range range);

/// Another rank on this node.
struct Neighbour {
    unsigned slot;
    uint32_t process; ///< Its Linux process id.
};

/// Where this rank can read a neighbour's address. Null on Linux, where it cannot.
const std::byte* view_neighbour(unsigned slot, uint64_t address);
/// Copies from a neighbour's memory, once. On Linux that may be forbidden: then it returns false.
[[nodiscard]] bool read_neighbour(Neighbour neighbour, uint64_t address, MutableBytes out);

} // namespace barempi::sys
