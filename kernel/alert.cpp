#include "kernel/alert.h"

#include "kernel/space.h"
#include "kernel/wait.h"

namespace barempi::kernel {
namespace {

/// A thread leaves liblinux without telling the kernel, which therefore looks this often.
constexpr Nanoseconds retry_interval = 200 * microsecond;

constinit std::array<WaitQueue, 131> listeners{};

WaitQueue& listeners_of(Physical word) {
    return listeners[word.value / page_size % listeners.size()];
}

void alert(Thread& thread) {
    thread.must_trap.store(true, std::memory_order_relaxed);
    if (thread.state == Thread::State::waiting) {
        finish_wait(thread, Error::alerted);
    } else {
        thread.is_alerted = true;
        this_core().to_interrupt |= thread.core.mask();
    }
}

bool can_trap(const Thread& thread) {
    return thread.listener.thread && thread.space.trap_handler.value != 0;
}

void divert(Thread& thread) {
    thread.must_trap.store(false, std::memory_order_relaxed);
    thread.is_alerted = false;
    thread.trapped = thread.is_in_liblinux() ? thread.trapped : thread.context.frame;
    arch::enter_function(thread.context.frame, thread.space.trap_handler, thread.trap_stack);
}

void leave_queue(Thread& thread) {
    if (std::exchange(thread.listener.thread, nullptr)) {
        listeners_of(thread.listener.word).remove(thread.listener);
    }
}

} // namespace

void listen(Thread& thread, Physical word) {
    leave_queue(thread);
    thread.listener = {{}, word, &thread};
    listeners_of(word).push_back(thread.listener);
}

void stop_listening(Thread& thread) {
    leave_queue(thread);
    set_alarm(thread, never);
}

void alert(Physical word, uint64_t tag, uint64_t mask) {
    for (Waiter* each = listeners_of(word).first(); each; each = WaitQueue::after(*each)) {
        if (each->word == word && ((each->thread->tag ^ tag) & mask) == 0) {
            alert(*each->thread);
        }
    }
}

void set_alarm(Thread& thread, Nanoseconds time) {
    // The new alarm is counted first, so that the two counts are not equal in between.
    if (time != never) {
        count_wakeup(thread);
        this_core().to_interrupt |= time < thread.alarm ? thread.core.mask() : 0;
    }
    if (thread.alarm != never) {
        thread.core.alarms.remove(thread);
        count_sleep(thread);
    }
    thread.alarm = time;
    if (time != never) {
        thread.core.alarms.push(thread);
    }
}

void expire_alarms(Core& core, Nanoseconds time) {
    while (!core.alarms.empty() && core.alarms.first()->alarm <= time) {
        Thread& thread = *core.alarms.first();
        alert(thread);
        set_alarm(thread, never);
    }
}

Nanoseconds divert_if_due(Thread& thread, Nanoseconds time) {
    Space& space = thread.space;
    if (space.cpu_time >= space.cpu_alarm) {
        space.cpu_alarm = never;
        thread.must_trap.store(true, std::memory_order_relaxed);
    }
    if (thread.must_trap.load(std::memory_order_relaxed) && can_trap(thread)) {
        if (thread.is_in_liblinux()) {
            return time + retry_interval;
        }
        divert(thread);
    }
    return space.cpu_alarm == never ? never
                                    : time + std::min(space.cpu_alarm - space.cpu_time, second);
}

void take_fault(Thread& thread, const sys::Ending& fault) {
    using enum sys::Faults;
    sys::Faults& trapped = thread.space.trapped_faults;
    if (can_trap(thread) &&
        (thread.is_in_liblinux() ? std::exchange(trapped, none) == all : trapped != none)) {
        thread.fault = fault;
        divert(thread);
    } else {
        thread.space.stop(fault, &thread);
    }
}

} // namespace barempi::kernel
