// Sleeping on words of memory is the kernel's only means of communication. A word is known by its
// physical address, so processes that share it may each have it at a different address.
#pragma once

#include "kernel/core.h"

namespace barempi::kernel {

using WaitQueue = List<Waiter, &Waiter::hook>;

/// Takes the running thread off its core. The caller has checked the words' values.
void begin_waiting(Thread& thread, std::span<const Physical> words, Nanoseconds deadline);
/// Takes a thread out of the wait queues, without making it ready.
void stop_waiting(Thread& thread);
/// Makes a waiting thread ready, with this result of its call.
void finish_wait(Thread& thread, Error outcome);

/// Returns how many threads it woke, longest waiting first.
uint64_t wake(Physical word, uint64_t most);
void expire_waits(Core& core, Nanoseconds time);

/// Counts an event in `node_info`, and wakes whoever waits for it.
void announce(std::atomic<uint32_t>& counter);

/// These add to NodeInfo's `application_wakeups` and `application_sleeps`. The start of a thread
/// counts as a wake-up, and its end as a sleep.
void count_wakeup(const Thread& thread);
void count_sleep(const Thread& thread);

} // namespace barempi::kernel
