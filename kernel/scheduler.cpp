#include "kernel/scheduler.h"

#include "kernel/alert.h"
#include "kernel/invariant.h"
#include "kernel/memory.h"
#include "kernel/space.h"
#include "kernel/wait.h"
#include "sys_arch.h"

#include <utility>

namespace barempi::kernel {
namespace {

constexpr Nanoseconds time_slice = 5 * millisecond;

ThreadQueue& queue_of(const Thread& thread) {
    return thread.core.ready[static_cast<size_t>(thread.priority)];
}

Thread* most_urgent(const Core& core) {
    return core.ready[0].empty() ? core.ready[1].first() : core.ready[0].first();
}

void publish_contention(const Core& core) {
    // Relaxed: the flag is only a hint, and guards no data.
    node_info.cores[static_cast<size_t>(core.id)].contended.store(most_urgent(core) != nullptr,
                                                                  std::memory_order_relaxed);
}

void choose_thread(Core& core, Nanoseconds time) {
    Thread* rival = most_urgent(core);
    if (Thread* current = core.running; current && rival) {
        if (time >= core.slice_end && rival->priority <= current->priority) {
            yield(*current);
        } else if (rival->priority < current->priority && time >= core.servers_due) {
            current->state = Thread::State::ready;
            queue_of(*current).push_front(*current);
            core.running = nullptr;
        }
    }
    if (!core.running && rival) {
        queue_of(*rival).remove(*rival);
        rival->state = Thread::State::running;
        core.running = rival;
        core.servers_due = 0;
    }

    // The applications' time slice keeps running while a server preempts them. Otherwise a busy
    // server would restart the slice again and again, and they would never take turns.
    const bool taking_turns = core.running && !queue_of(*core.running).empty();
    if (!most_urgent(core) || (time >= core.slice_end && !taking_turns)) {
        core.slice_end = never;
    } else if (taking_turns && core.slice_end == never) {
        core.slice_end = time + time_slice;
    }
}

/// Gives the processor the thread's vector registers and TLS. Returns whether the core also has to
/// load the thread's page tables.
bool adopt(Core& core, Thread& thread) {
    if (core.register_owner != &thread) {
        arch::switch_registers(core.register_owner ? &core.register_owner->context : nullptr,
                               thread.context);
        core.register_owner = &thread;
    }
    const bool stale = std::exchange(core.stale_translations, false);
    return std::exchange(core.loaded, &thread.space) != &thread.space || stale;
}

} // namespace

Nanoseconds now() {
    return node_info.time_at(sys::arch::ticks());
}

void charge(Core& core, Nanoseconds time) {
    const Nanoseconds spent = time - std::min(time, core.charged_until);
    core.charged_until += spent;
    if (core.charged) {
        core.charged->cpu_time += spent;
        core.charged->space.cpu_time += spent;
    }
}

void make_ready(Thread& thread) {
    assert_that(thread.state != Thread::State::ready, "a thread is in its ready queue only once");
    // If a thread of this priority is queued already, the core has been interrupted for it, or has
    // its timer running.
    if (queue_of(thread).empty()) {
        this_core().to_interrupt |= thread.core.mask();
    }
    thread.state = Thread::State::ready;
    queue_of(thread).push_back(thread);
    publish_contention(thread.core);
}

void delay_servers(Core& core, Nanoseconds delay) {
    if (core.servers_due == 0 && !core.ready[0].empty() &&
        core.running->priority == sys::Priority::application) {
        core.servers_due = now() + std::min(delay, millisecond);
    }
}

void count_entry(const Core& core) {
    // Relaxed: only this core writes the counter, and it guards no data.
    std::atomic<uint32_t>& entries = node_info.cores[static_cast<size_t>(core.id)].entries;
    entries.store(entries.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
}

void yield(Thread& thread) {
    thread.core.running = nullptr;
    thread.core.slice_end = never;
    make_ready(thread);
}

void withdraw(Thread& thread) {
    Core& core = thread.core;
    switch (thread.state) {
    case Thread::State::ready:
        queue_of(thread).remove(thread);
        break;
    case Thread::State::running:
        // Until the core is in the kernel, it may yet save registers to the thread's page.
        reload_cores(core.mask() & ~this_core().mask());
        core.running = nullptr;
        break;
    case Thread::State::waiting:
        stop_waiting(thread);
        break;
    }
    if (core.charged == &thread) {
        charge(core, now());
        core.charged = nullptr;
    }
    if (core.register_owner == &thread) {
        core.register_owner = nullptr;
    }
}

void leave_kernel() {
    Core& core = this_core();
    const Nanoseconds time = now();
    count_entry(core);
    expire_waits(core, time);
    expire_alarms(core, time);
    choose_thread(core, time);
    publish_contention(core);

    charge(core, time);
    Thread* thread = core.charged = core.running;
    const bool must_load = thread && adopt(core, *thread);
    const Physical root = thread ? thread->space.pages().root() : Physical{};
    const Nanoseconds alarm =
        std::min({core.slice_end, core.timed.empty() ? never : core.timed.first()->deadline,
                  core.alarms.empty() ? never : core.alarms.first()->alarm,
                  thread ? divert_if_due(*thread, time) : never,
                  core.servers_due > time ? core.servers_due : never});
    const CoreMask others = std::exchange(core.to_interrupt, 0) & ~core.mask();
    unlock_kernel();

    // The thread and its space stay alive: whoever ends them waits for this core to come back in.
    interrupt_cores(others);
    if (alarm < core.timer) {
        // A timer that is no longer needed is left to fire: that costs less than stopping it.
        core.timer = alarm;
        arch::set_timer(alarm - std::min(alarm, time));
    }
    if (!thread) {
        arch::idle();
    }
    if (must_load) {
        arch::load_root(root);
    }
    arch::resume(core.arch, thread->context);
}

} // namespace barempi::kernel
