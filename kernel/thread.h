// A thread: its registers and its place in the queues. It fills one page, and never changes core.
#pragma once

#include "kernel/machine.h"
#include "libbase/list.h"
#include "libbase/pairing_heap.h"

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
    arch::Frame trapped{}; ///< Its registers where it has last left its program for liblinux.
    sys::Ending fault{};   ///< The fault that has brought it there, until liblinux has asked.

    Waiter listener{}; ///< The word on which it can be alerted.
    uint64_t tag = 0;
    UserAddress trap_stack{};
    /// It is to go to the trap handler. Its own core also reads this without the lock.
    std::atomic<bool> must_trap = false;
    bool is_alerted = false; ///< Its next wait ends at once.
    Nanoseconds alarm = never;
    HeapHook<Thread> alarmed{};

    bool is_in_liblinux() const {
        const uint64_t instruction = context.instruction();
        return sys::layout::liblinux.covers({instruction, instruction});
    }
};

static_assert(sizeof(Thread) <= page_size);

using ThreadQueue = List<Thread, &Thread::queue>;
using DeadlineQueue = PairingHeap<Thread, &Thread::timed, &Thread::deadline>;
using AlarmQueue = PairingHeap<Thread, &Thread::alarmed, &Thread::alarm>;

} // namespace barempi::kernel
