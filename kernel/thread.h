// A thread: its registers and its place in the queues. It fills one page, and never changes core.
#pragma once

#include "kernel/machine.h"
#include "kernel/pairing_heap.h"
#include "libbase/list.h"

namespace barempi::kernel {

struct Core;
struct Thread;
class Space;

/// One of the words on which a thread sleeps.
struct Waiter {
    ListHook<Waiter> hook;
    Physical word;
    Thread* thread = nullptr;
};

struct Thread {
    enum class State : uint8_t { ready, running, waiting };

    arch::Context context;
    Space& space;
    Core& core;
    sys::Priority priority;
    State state = State::waiting;
    ListHook<Thread> sibling{};
    ListHook<Thread> queue{}; ///< In its core's ready queue.
    HeapHook<Thread> timed{}; ///< Among its core's waiters with a deadline.

    Nanoseconds cpu_time = 0;
    Nanoseconds deadline = never;
    std::array<Waiter, sys::max_wait_words> waiters{};
    unsigned waiter_count = 0;
    arch::Frame linux_call{}; ///< Its registers at its latest Linux call.
};

static_assert(sizeof(Thread) <= page_size);

using ThreadQueue = List<Thread, &Thread::queue>;
using DeadlineQueue = PairingHeap<Thread, &Thread::timed, &Thread::deadline>;

} // namespace barempi::kernel
