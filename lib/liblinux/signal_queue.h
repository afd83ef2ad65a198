// Signals from being sent until a thread takes them. A thread first claims one, so that it ends a
// wait only for a signal that no other thread can take away. delivery.h does the rest.
#pragma once

#include "liblinux/family.h"

namespace barempi::liblinux {
namespace signals {

/// Sends a signal to a process, or to one of its threads. The caller holds the family's lock.
/// Returns false if the queue is full.
bool post(Task& task, const SignalInfo& info, uint32_t thread = 0);
/// Removes the pending signals of a process that `matches` picks. The caller holds the lock.
void discard_if(Task& task, auto matches) {
    for (PendingSignal* next = task.pending.first(); next;) {
        if (PendingSignal& each = *std::exchange(next, task.pending.after(*next)); matches(each)) {
            task.pending.remove(each);
            task.pending_count--;
            family->heap.destroy(&each);
        }
    }
}

bool is_ignored(const Task& task, int number);
/// Removes the lowest of these signals that is pending for a thread.
std::optional<SignalInfo> take(Thread& thread, SignalSet wanted);
/// Returns whether the thread has something to do before it goes on with its program.
bool claim(Thread& thread);
/// Returns whether the calling thread should give up its wait.
bool interrupt();

void set_mask(Thread& thread, SignalSet blocked);
/// Tells the proxy which signals the rank is prepared for. The caller holds the lock.
void publish_caught();

/// Makes the calling thread one that the kernel can alert.
void listen(Thread& thread);
void alert(const Task& task, uint32_t thread = 0);

/// Sets the mask for one wait, unless it is null. If a signal ends that, its handler sets it back.
class TemporaryMask {
  public:
    explicit TemporaryMask(const SignalSet* mask);
    TemporaryMask(const TemporaryMask&) = delete;
    TemporaryMask& operator=(const TemporaryMask&) = delete;
    ~TemporaryMask();
};

} // namespace signals

struct Wait {
    bool blocks = true;
    Nanoseconds deadline = never;
    int64_t if_signalled = restartable;
    bool for_input = false;
    /// Nothing but a signal can end it. It is no deadlock if mpirun could send one of `awaited`, or
    /// one that has a handler.
    bool for_signal = false;
    SignalSet awaited = 0;

    Nanoseconds next_look() const;
};

/// Repeats an attempt whenever the family has news, until it gives an answer.
int64_t wait_unless_signalled(auto attempt, const Wait& wait) {
    for (;;) {
        const News seen;
        if (const Answer result = attempt()) {
            return *result;
        }
        if (!wait.blocks) {
            return -EAGAIN;
        }
        if (signals::interrupt()) {
            return wait.if_signalled;
        }
        if (sys::kernel::now() >= wait.deadline) {
            return -ETIMEDOUT;
        }
        seen.await_more(wait.next_look(), wait.for_input);
    }
}

} // namespace barempi::liblinux
