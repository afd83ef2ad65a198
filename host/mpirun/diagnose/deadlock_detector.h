// Tells a job that cannot go on from one that is slow. It does no I/O.
//
// All nodes are asked in waves, each after the last has been answered. If every node is quiescent
// in two waves with no activity between them, then at one moment all were quiescent together, with
// no message in flight. Only a rank could end that, so it lasts for ever. No timeout plays a part.
#pragma once

#include "libwire/messages.h"

namespace barempi::host {

class DeadlockDetector {
  public:
    enum class Finding { none, deadlock, polling };

    /// Returns when the next wave is due, or `never` while one is under way.
    Nanoseconds next_wave() const { return awaited_ > 0 ? never : next_wave_; }
    void start(Nanoseconds now) {
        next_wave_ = now + period;
        wave_.is_quiescent = false;
    }
    void begin_wave(size_t node_count);
    /// mpirun is at work for a rank, so this wave proves nothing.
    void note_host_work() { wave_.is_quiescent = false; }
    Finding take(const wire::Quiescence& quiescence, Nanoseconds now);

    /// How long the ranks had polled in vain when the last `polling` was found.
    Nanoseconds polled_for() const { return patience_ / 2; }

  private:
    static constexpr Nanoseconds period = second;

    bool has_polled_too_long(Nanoseconds now);

    size_t awaited_ = 0;
    Nanoseconds next_wave_ = never;
    wire::Quiescence wave_; // The sums of the nodes' answers in this wave.
    wire::Quiescence last_;

    Nanoseconds last_poll_ = 0;
    Nanoseconds polling_since_ = never;
    // It doubles with each warning, so a program that polls on purpose gets few of them.
    Nanoseconds patience_ = 10 * second;
};

} // namespace barempi::host
