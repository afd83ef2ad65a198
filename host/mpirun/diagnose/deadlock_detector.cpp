#include "host/mpirun/diagnose/deadlock_detector.h"

namespace barempi::host {

void DeadlockDetector::begin_wave(size_t node_count) {
    awaited_ = node_count;
    next_wave_ = never;
    last_ = std::exchange(wave_, {.is_quiescent = true});
}

DeadlockDetector::Finding DeadlockDetector::take(const wire::Quiescence& quiescence,
                                                 Nanoseconds now) {
    if (awaited_ == 0) {
        return Finding::none;
    }
    wave_.is_quiescent &= quiescence.is_quiescent;
    wave_.activity += quiescence.activity;
    wave_.packets_taken += quiescence.packets_taken;
    wave_.idle_polls += quiescence.idle_polls;
    if (--awaited_ > 0) {
        return Finding::none;
    }
    if (wave_.is_quiescent && last_.is_quiescent && wave_.activity == last_.activity) {
        return Finding::deadlock;
    }
    next_wave_ = now + (wave_.is_quiescent ? period / 4 : period);
    return has_polled_too_long(now) ? Finding::polling : Finding::none;
}

bool DeadlockDetector::has_polled_too_long(Nanoseconds now) {
    constexpr Nanoseconds longest_pause = 3 * second; // A program may sleep between its polls.
    if (wave_.packets_taken != last_.packets_taken || now - last_poll_ > longest_pause) {
        polling_since_ = never;
    }
    if (wave_.idle_polls == last_.idle_polls) {
        return false;
    }
    last_poll_ = now;
    polling_since_ = std::min(polling_since_, now);
    if (now - polling_since_ < patience_) {
        return false;
    }
    patience_ *= 2;
    return true;
}

} // namespace barempi::host
