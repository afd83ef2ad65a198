#include "kernel/wait.h"

#include "kernel/invariant.h"
#include "kernel/memory.h"
#include "kernel/scheduler.h"

namespace barempi::kernel {
namespace {

constinit std::array<WaitQueue, 251> queues{}; // A prime, as words are often a cache line apart.

WaitQueue& queue_for(Physical word) {
    return queues[word.value / sizeof(uint32_t) % queues.size()];
}

void count(const Thread& thread, std::atomic<uint64_t>& counter) {
    if (thread.priority == sys::Priority::application) {
        // Release: pairs with a server's acquiring loads of the two counters.
        counter.store(counter.load(std::memory_order_relaxed) + 1, std::memory_order_release);
    }
}

} // namespace

void count_wakeup(const Thread& thread) {
    count(thread, node_info.application_wakeups);
}

void count_sleep(const Thread& thread) {
    count(thread, node_info.application_sleeps);
}

void begin_waiting(Thread& thread, std::span<const Physical> words, Nanoseconds deadline) {
    assert_that(thread.waiter_count == 0 && words.size() <= thread.waiters.size(),
                "a thread is in one wait at a time, on no more words than it has room for");
    for (Physical word : words) {
        Waiter& waiter = thread.waiters[thread.waiter_count++];
        waiter = {{}, word, &thread};
        queue_for(word).push_back(waiter);
    }
    thread.deadline = deadline;
    if (deadline != never) {
        thread.core.timed.push(thread);
    } else {
        count_sleep(thread);
    }
    thread.state = Thread::State::waiting;
    thread.core.running = nullptr;
}

void stop_waiting(Thread& thread) {
    for (Waiter& waiter : std::span(thread.waiters).first(thread.waiter_count)) {
        queue_for(waiter.word).remove(waiter);
    }
    if (thread.deadline != never) {
        thread.core.timed.remove(thread);
    } else {
        count_wakeup(thread);
    }
    thread.waiter_count = 0;
    thread.deadline = never;
}

void finish_wait(Thread& thread, Error outcome) {
    stop_waiting(thread);
    thread.context.set_result(-static_cast<int64_t>(outcome));
    make_ready(thread);
}

uint64_t wake(Physical word, uint64_t most) {
    uint64_t woken = 0;
    for (Waiter* waiter = queue_for(word).first(); waiter && woken < most;) {
        Thread& thread = *waiter->thread;
        // A thread's waiters joined the queue together, and leave it together.
        bool matches = false;
        for (; waiter && waiter->thread == &thread; waiter = WaitQueue::after(*waiter)) {
            matches = matches || waiter->word == word;
        }
        if (matches) {
            finish_wait(thread, Error::none);
            woken++;
        }
    }
    return woken;
}

void expire_waits(Core& core, Nanoseconds time) {
    while (!core.timed.empty() && core.timed.first()->deadline <= time) {
        finish_wait(*core.timed.first(), Error::timed_out);
    }
}

void announce(std::atomic<uint32_t>& counter) {
    // Release: pairs with a server's acquiring load of the counter, before it looks for the news.
    counter.fetch_add(1, std::memory_order_release);
    wake(arch::image_address(&counter), UINT64_MAX);
}

} // namespace barempi::kernel
