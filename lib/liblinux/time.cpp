// Clocks, sleep, and futexes, which are sleep with a condition.
#include "liblinux/linux.h"

#include <ctime>
#include <linux/futex.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/times.h>

namespace barempi::liblinux {
namespace {

namespace kernel = sys::kernel;

Nanoseconds boot_time() {
    return process.block ? process.block->facts.boot_time : 0;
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
    case CLOCK_THREAD_CPUTIME_ID:
        return kernel::cpu_time(clock == CLOCK_PROCESS_CPUTIME_ID);
    default:
        return std::nullopt;
    }
}

timeval to_timeval(Nanoseconds time) {
    return {static_cast<long>(time / second), static_cast<long>(time % second / microsecond)};
}

int64_t get_time(int clock, timespec* out, bool resolution) {
    auto time = read_clock(clock);
    if (time && out) {
        *out = resolution
                   ? timespec{0, 1}
                   : timespec{static_cast<long>(*time / second), static_cast<long>(*time % second)};
    }
    return time ? 0 : -EINVAL;
}

/// The moment on the kernel's clock that a Linux timeout means.
std::optional<Nanoseconds> deadline_of(const timespec& time, int clock, bool absolute) {
    constexpr long centuries = 10'000'000'000;
    auto reading = read_clock(clock);
    if (!reading || time.tv_sec < 0 || time.tv_nsec < 0 || time.tv_nsec >= long{second}) {
        return std::nullopt;
    }
    const Nanoseconds value = std::min(time.tv_sec, centuries) * second + time.tv_nsec;
    return kernel::now() + (absolute ? value - std::min(value, *reading) : value);
}

int64_t sleep(const timespec& time, int clock, bool absolute) {
    auto deadline = deadline_of(time, clock, absolute);
    if (!deadline) {
        return -EINVAL;
    }
    while (kernel::now() < *deadline) {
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
        return std::nullopt;
    }
    std::optional<Nanoseconds> deadline = never;
    if (const auto* timeout = call.pointer<timespec>(3)) {
        const bool real = (call.integer(1) & FUTEX_CLOCK_REALTIME) != 0;
        deadline = deadline_of(*timeout, real ? CLOCK_REALTIME : CLOCK_MONOTONIC,
                               operation == FUTEX_WAIT_BITSET);
    }
    if (!deadline) {
        return -EINVAL;
    }
    if (word.load(std::memory_order_relaxed) != value) {
        return -EAGAIN;
    }
    return kernel::wait({&word, value}, *deadline) == sys::Error::timed_out ? -ETIMEDOUT : 0;
}

int64_t count_ticks(tms* out) {
    constexpr Nanoseconds tick = 10 * millisecond; // What glibc assumes without AT_CLKTCK.
    if (out) {
        *out = {static_cast<long>(kernel::cpu_time(true) / tick), 0, 0, 0};
    }
    return static_cast<int64_t>(kernel::now() / tick);
}

int64_t describe_usage(int who, rusage* out) {
    *out = {};
    if (who != RUSAGE_CHILDREN) {
        out->ru_utime = to_timeval(kernel::cpu_time(who == RUSAGE_SELF));
        out->ru_maxrss = static_cast<long>(peak_memory() / kib);
    }
    return 0;
}

} // namespace

Nanoseconds wall_time() {
    return boot_time() + kernel::now();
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
        return sleep(*call.pointer<timespec>(0), CLOCK_MONOTONIC, false);
    case __NR_clock_nanosleep:
        return sleep(*call.pointer<timespec>(2), call.integer(0),
                     (call.integer(1) & TIMER_ABSTIME) != 0);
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
