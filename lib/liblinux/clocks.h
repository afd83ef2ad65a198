// Linux's clocks and timeouts, in terms of the kernel's clock.
#pragma once

#include "liblinux/linux.h"

#include <ctime>
#include <sys/time.h>

namespace barempi::liblinux {

Nanoseconds wall_time();
/// The CPU time of the process, with that of the programs that it has run before this one.
Nanoseconds process_time();
std::optional<Nanoseconds> read_clock(int clock);

/// Returns nothing for a time that Linux would refuse.
std::optional<Nanoseconds> length_of(const timespec& time);
/// The moment on the kernel's clock that a timeout means. Null means `never`.
std::optional<Nanoseconds> deadline_of(const timespec* time, int clock = CLOCK_MONOTONIC,
                                       bool absolute = false);

inline timespec to_timespec(Nanoseconds time) {
    return {static_cast<long>(time / second), static_cast<long>(time % second)};
}

inline timeval to_timeval(Nanoseconds time) {
    return {static_cast<long>(time / second), static_cast<long>(time % second / microsecond)};
}

inline timespec time_until(Nanoseconds deadline) {
    return to_timespec(deadline - std::min(deadline, sys::kernel::now()));
}

} // namespace barempi::liblinux
