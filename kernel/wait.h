// Sleeping on words of memory: the kernel's only means of communication. A word is known by its
// physical address, so processes that share it meet whatever address each has for it.
#pragma once

#include "kernel/core.h"

namespace barempi::kernel {

/// Takes the running thread off its core. The caller has checked the words' values.
void begin_waiting(Thread& thread, std::span<const Physical> words, Nanoseconds deadline);
/// Takes a thread out of the wait queues, without making it ready.
void stop_waiting(Thread& thread);

/// Returns how many threads it woke, longest waiting first.
uint64_t wake(Physical word, uint64_t most);
void expire_waits(Core& core, Nanoseconds time);

/// Counts an event in `node_info`, and wakes whoever waits for it.
void announce(std::atomic<uint32_t>& counter);

/// For NodeInfo's `rank_wakings` and `rank_restings`, when a thread begins and ends.
void count_waking(const Thread& thread);
void count_resting(const Thread& thread);

} // namespace barempi::kernel
