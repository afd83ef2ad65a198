// Clocks, sleep, and futexes, which are sleep with a condition.
#include "liblinux/clocks.h"
#include "liblinux/signal_queue.h"

#include <linux/futex.h>
#include <sys/resource.h>
#include <sys/times.h>

namespace barempi::liblinux {
namespace {

namespace kernel = sys::kernel;

int64_t get_time(int clock, timespec* out, bool resolution) {
    auto time = read_clock(clock);
    if (time && out) {
        *out = to_timespec(resolution ? 1 : *time);
    }
    return time ? 0 : -EINVAL;
}

int64_t sleep(const timespec* time, int clock, bool absolute, timespec* left) {
    auto deadline = deadline_of(time, clock, absolute);
    if (!time || !deadline) {
        return time ? -EINVAL : -EFAULT;
    }
    while (kernel::now() < *deadline) {
        if (signals::interrupt()) {
            if (left && !absolute) {
                *left = time_until(*deadline);
            }
            return -EINTR;
        }
        kernel::wait_any({}, *deadline);
    }
    return 0;
}

Answer futex(const Call& call) {
    const auto& word = *call.pointer<std::atomic<uint32_t>>(0);
    const int operation = call.integer(1) & FUTEX_CMD_MASK;
    const auto value = static_cast<uint32_t>(call.arguments[2]);
    if (operation == FUTEX_WAKE || operation == FUTEX_WAKE_BITSET) {
        const int64_t woken = kernel::wake(word, value);
        return woken < 0 ? -EFAULT : woken;
    }
    if (operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET) {
        return refuse(call, "futexes with priority inheritance or requeueing");
    }
    const bool real = (call.integer(1) & FUTEX_CLOCK_REALTIME) != 0;
    const auto deadline =
        deadline_of(call.pointer<timespec>(3), real ? CLOCK_REALTIME : CLOCK_MONOTONIC,
                    operation == FUTEX_WAIT_BITSET);
    if (!deadline) {
        return -EINVAL;
    }
    while (word.load(std::memory_order_relaxed) == value) {
        if (signals::interrupt()) {
            return *deadline == never ? restartable : -EINTR;
        }
        if (const sys::Error error = kernel::wait({&word, value}, *deadline);
            error != sys::Error::alerted) {
            return error == sys::Error::timed_out ? -ETIMEDOUT : 0;
        }
    }
    return -EAGAIN;
}

int64_t count_ticks(tms* out) {
    constexpr Nanoseconds tick = 10 * millisecond; // As AT_CLKTCK says.
    if (out) {
        *out = {static_cast<long>(process_time() / tick), 0,
                static_cast<long>(own_task().children_time / tick), 0};
    }
    return static_cast<int64_t>(kernel::now() / tick);
}

int64_t describe_usage(int who, rusage* out) {
    *out = {};
    out->ru_utime = to_timeval(who == RUSAGE_CHILDREN ? own_task().children_time
                               : who == RUSAGE_SELF   ? process_time()
                                                      : kernel::cpu_time(false));
    out->ru_maxrss = who == RUSAGE_CHILDREN ? 0 : static_cast<long>(peak_memory() / kib);
    return 0;
}

} // namespace

Nanoseconds wall_time() {
    return (process.block ? process.block->facts.boot_time : 0) + kernel::now();
}

Nanoseconds process_time() {
    const Task& task = own_task();
    return task.lender ? 0 : task.earlier_time + kernel::cpu_time(true);
}

std::optional<Nanoseconds> read_clock(int clock) {
    switch (clock) {
    case CLOCK_REALTIME:
    case CLOCK_REALTIME_COARSE:
        return wall_time();
    case CLOCK_MONOTONIC:
    case CLOCK_MONOTONIC_RAW:
    case CLOCK_MONOTONIC_COARSE:
    case CLOCK_BOOTTIME:
        return kernel::now();
    case CLOCK_PROCESS_CPUTIME_ID:
        return process_time();
    case CLOCK_THREAD_CPUTIME_ID:
        return kernel::cpu_time(false);
    default:
        return std::nullopt;
    }
}

std::optional<Nanoseconds> length_of(const timespec& time) {
    constexpr long centuries = 10'000'000'000;
    if (time.tv_sec < 0 || time.tv_nsec < 0 || time.tv_nsec >= long{second}) {
        return std::nullopt;
    }
    return std::min(time.tv_sec, centuries) * second + time.tv_nsec;
}

std::optional<Nanoseconds> deadline_of(const timespec* time, int clock, bool absolute) {
    if (!time) {
        return never;
    }
    const auto reading = read_clock(clock);
    const auto value = length_of(*time);
    if (!reading || !value) {
        return std::nullopt;
    }
    return kernel::now() + (absolute ? *value - std::min(*value, *reading) : *value);
}

Answer time_call(const Call& call) {
    switch (call.number) {
    case __NR_clock_gettime:
    case __NR_clock_getres:
        return get_time(call.integer(0), call.pointer<timespec>(1),
                        call.number == __NR_clock_getres);
    case __NR_gettimeofday:
        if (auto* out = call.pointer<timeval>(0)) {
            *out = to_timeval(wall_time());
        }
        if (auto* zone = call.pointer<struct timezone>(1)) {
            *zone = {};
        }
        return 0;
    case __NR_nanosleep:
        return sleep(call.pointer<timespec>(0), CLOCK_MONOTONIC, false, call.pointer<timespec>(1));
    case __NR_clock_nanosleep:
        return sleep(call.pointer<timespec>(2), call.integer(0),
                     (call.integer(1) & TIMER_ABSTIME) != 0, call.pointer<timespec>(3));
    case __NR_futex:
        return futex(call);
    case __NR_times:
        return count_ticks(call.pointer<tms>(0));
    case __NR_getrusage:
        return describe_usage(call.integer(0), call.pointer<rusage>(1));
    default:
        return std::nullopt;
    }
}

} // namespace barempi::liblinux
