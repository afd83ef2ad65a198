#include "host/mpirun/stall_watch.h"

namespace barempi::host {

void StallWatch::begin_wave(size_t node_count) {
    awaited_ = node_count;
    next_wave_ = never;
    last_ = std::exchange(wave_, {.is_still = true});
}

StallWatch::Finding StallWatch::take(const wire::Standing& standing, Nanoseconds now) {
    if (awaited_ == 0) {
        return Finding::none;
    }
    wave_.is_still &= standing.is_still;
    wave_.moves += standing.moves;
    wave_.packets_taken += standing.packets_taken;
    wave_.idle_polls += standing.idle_polls;
    if (--awaited_ > 0) {
        return Finding::none;
    }
    if (wave_.is_still && last_.is_still && wave_.moves == last_.moves) {
        return Finding::deadlock;
    }
    next_wave_ = now + (wave_.is_still ? period / 4 : period);
    return has_polled_too_long(now) ? Finding::polling : Finding::none;
}

bool StallWatch::has_polled_too_long(Nanoseconds now) {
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
