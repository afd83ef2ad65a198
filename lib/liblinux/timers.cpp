#include "liblinux/timers.h"

#include "liblinux/clocks.h"
#include "liblinux/signal_queue.h"
#include "liblinux/threads.h"

#include <csignal>

namespace barempi::liblinux {
namespace {

namespace kernel = sys::kernel;

constexpr size_t interval_timers = 3;
constexpr Nanoseconds programs_turn = 100 * microsecond;

constinit Task* owner = nullptr;
constinit std::atomic<Nanoseconds> alarm = never;
constinit std::atomic<Nanoseconds> cpu_alarm = never;
constinit std::atomic<Nanoseconds> not_before = 0;

bool counts_cpu(const Timer& timer) {
    return timer.clock == CLOCK_PROCESS_CPUTIME_ID;
}

Nanoseconds now_for(const Task& task, const Timer& timer) {
    return !counts_cpu(timer) ? kernel::now()
                              : task.earlier_time + (&task == owner ? kernel::cpu_time(true) : 0);
}

/// The caller holds the family's lock.
void set_alarms() {
    Nanoseconds next = never;
    Nanoseconds next_of_cpu = never;
    for (const Timer& timer : owner->timers) {
        if (timer.expiry != 0 && timer.signal != 0) {
            Nanoseconds& earliest = counts_cpu(timer) ? next_of_cpu : next;
            earliest = std::min(earliest, timer.expiry);
        }
    }
    next = std::max(next, not_before.load());
    if (alarm.exchange(next) != next) {
        kernel::thread_set(sys::ThreadSetting::alarm, next);
    }
    if (cpu_alarm.exchange(next_of_cpu) != next_of_cpu) {
        kernel::thread_set(sys::ThreadSetting::cpu_alarm,
                           next_of_cpu == never
                               ? never
                               : next_of_cpu - std::min(next_of_cpu, owner->earlier_time));
    }
}

void expire_one(Task& task, Timer& timer) {
    const Nanoseconds now = timer.expiry != 0 ? now_for(task, timer) : 0;
    if (timer.expiry == 0 || now < timer.expiry) {
        return;
    }
    const uint64_t missed = timer.interval != 0 ? (now - timer.expiry) / timer.interval : 0;
    timer.expiry = timer.interval != 0 ? timer.expiry + (missed + 1) * timer.interval : 0;
    const auto index = static_cast<uint32_t>(&timer - task.timers.data());
    // A profiler wants the thread that has used the time, which is the one that was alerted.
    const Thread& self = current_thread();
    const bool is_for_self = counts_cpu(timer) && timer.thread == 0 && self.task == &task &&
                             timer.signal != 0 && (self.blocked & set_of(timer.signal)) == 0;
    if (timer.signal != 0) {
        signals::post(task,
                      index < interval_timers
                          ? SignalInfo{.number = timer.signal, .code = SI_KERNEL}
                          : SignalInfo{timer.signal, 0, SI_TIMER, 0, index,
                                       static_cast<uint32_t>(std::min<uint64_t>(missed, INT32_MAX)),
                                       timer.value},
                      is_for_self ? self.id : timer.thread);
    }
}

struct Setting {
    Nanoseconds interval, value;
};

/// Returns how a timer was set. `reading` is that of its clock if the value is absolute.
Setting exchange(Timer& timer, std::optional<Setting> wanted,
                 std::optional<Nanoseconds> reading = {}) {
    Task& task = own_task();
    const LockGuard guard(family->lock);
    expire_one(task, timer);
    const Nanoseconds now = now_for(task, timer);
    const Setting before{timer.interval,
                         timer.expiry == 0 ? 0 : std::max(timer.expiry, now + microsecond) - now};
    if (wanted) {
        const Nanoseconds delay = wanted->value - std::min(wanted->value, reading.value_or(0));
        timer.expiry = wanted->value == 0 ? 0 : std::max<Nanoseconds>(now + delay, 1);
        timer.interval = wanted->value == 0 ? 0 : wanted->interval;
    }
    set_alarms();
    return before;
}

std::optional<Setting> setting_of(const itimerspec& given) {
    const auto interval = length_of(given.it_interval);
    const auto value = length_of(given.it_value);
    return interval && value ? std::optional(Setting{*interval, *value}) : std::nullopt;
}

int64_t interval_timer(unsigned which, const itimerval* wanted, itimerval* old) {
    auto exact = [](timeval time) {
        return timespec{time.tv_sec, std::clamp<long>(time.tv_usec, -1, 1'000'000) * 1000};
    };
    const auto setting =
        wanted ? setting_of({exact(wanted->it_interval), exact(wanted->it_value)}) : std::nullopt;
    if (which >= interval_timers || (wanted && !setting)) {
        return -EINVAL;
    }
    Timer& timer = own_task().timers[which];
    timer.clock = which == ITIMER_REAL ? CLOCK_MONOTONIC : CLOCK_PROCESS_CPUTIME_ID;
    timer.signal = which == ITIMER_REAL ? SIGALRM : which == ITIMER_PROF ? SIGPROF : SIGVTALRM;
    const Setting before = exchange(timer, setting);
    if (old) {
        *old = {to_timeval(before.interval), to_timeval(before.value)};
    }
    return 0;
}

int64_t create(const Call& call) {
    // The C library passes these two for the CPU time of the process and of the thread.
    constexpr int own_process = -6;
    constexpr int own_thread = -2;
    const int clock = call.integer(0) == own_process ? CLOCK_PROCESS_CPUTIME_ID : call.integer(0);
    if (clock == CLOCK_THREAD_CPUTIME_ID || clock == own_thread) {
        return refuse(call, "timers of a thread's CPU time");
    }
    const auto* event = call.pointer<sigevent>(1);
    const int notify = event ? event->sigev_notify : SIGEV_SIGNAL;
    const int signal = notify == SIGEV_NONE ? 0 : event ? event->sigev_signo : SIGALRM;
    const uint32_t thread = event && notify == SIGEV_THREAD_ID ? event->_sigev_un._tid : 0;
    if (!read_clock(clock) || (notify != SIGEV_NONE && (signal < 1 || signal > signal_count)) ||
        (notify == SIGEV_THREAD_ID && !is_own_thread(thread))) {
        return -EINVAL;
    }
    auto& all = own_task().timers;
    const LockGuard guard(family->lock);
    Timer* timer =
        std::ranges::find(all.begin() + interval_timers, all.end(), false, &Timer::exists);
    if (timer == all.end()) {
        return -EAGAIN;
    }
    const auto index = static_cast<uint32_t>(timer - all.data());
    *timer = {0,
              0,
              event ? address_of(event->sigev_value.sival_ptr) : index,
              thread,
              0,
              static_cast<uint8_t>(signal),
              static_cast<uint8_t>(clock),
              true};
    *call.pointer<uint32_t>(2) = index;
    return 0;
}

int64_t set(Timer& timer, int flags, const itimerspec* wanted, itimerspec* old) {
    const auto setting = wanted ? setting_of(*wanted) : std::nullopt;
    if (wanted && !setting) {
        return -EINVAL;
    }
    const Setting before = exchange(
        timer, setting, (flags & TIMER_ABSTIME) != 0 ? read_clock(timer.clock) : std::nullopt);
    if (old) {
        *old = {to_timespec(before.interval), to_timespec(before.value)};
    }
    return 0;
}

void remove(Task& task, uint32_t index) {
    task.timers[index] = {};
    signals::discard_if(task, [&](const PendingSignal& each) {
        return each.info.code == SI_TIMER && each.info.sender == index;
    });
}

} // namespace

namespace timers {

void start(Task& task) {
    owner = &task;
    alarm = cpu_alarm = never;
    const LockGuard guard(family->lock);
    set_alarms();
}

void expire() {
    if (alarm == never && cpu_alarm == never) {
        return;
    }
    const LockGuard guard(family->lock);
    const bool is_held_back = kernel::now() < not_before;
    for (Timer& timer : owner->timers) {
        if (counts_cpu(timer) || !is_held_back) {
            expire_one(*owner, timer);
        }
    }
    set_alarms();
}

void expire_if_due() {
    if (alarm != never && kernel::now() >= alarm) {
        expire();
    }
}

void give_program_a_turn() {
    if (alarm != never) {
        not_before = kernel::now() + programs_turn;
        const LockGuard guard(family->lock);
        set_alarms();
    }
}

void prepare_exec(Task& task) {
    for (uint32_t index = interval_timers; index < task.timers.size(); index++) {
        remove(task, index);
    }
}

} // namespace timers

Answer timer_call(const Call& call) {
    const auto index = static_cast<uint32_t>(call.arguments[0]);
    auto if_exists = [&](auto work) -> int64_t {
        auto& all = own_task().timers;
        return index < all.size() && all[index].exists ? work(all[index]) : -EINVAL;
    };
    switch (call.number) {
    case __NR_setitimer:
        return interval_timer(index, call.pointer<itimerval>(1), call.pointer<itimerval>(2));
    case __NR_getitimer:
        return interval_timer(index, nullptr, call.pointer<itimerval>(1));
    case __NR_timer_create:
        return create(call);
    case __NR_timer_settime:
        return if_exists([&](Timer& timer) {
            return set(timer, call.integer(1), call.pointer<itimerspec>(2),
                       call.pointer<itimerspec>(3));
        });
    case __NR_timer_gettime:
        return if_exists(
            [&](Timer& timer) { return set(timer, 0, nullptr, call.pointer<itimerspec>(1)); });
    case __NR_timer_getoverrun:
        return if_exists([](const Timer& timer) { return timer.overruns; });
    case __NR_timer_delete:
        return if_exists([&](const Timer&) {
            const LockGuard guard(family->lock);
            remove(own_task(), index);
            set_alarms();
            return 0;
        });
    default:
        return std::nullopt;
    }
}

} // namespace barempi::liblinux
