// Tells a job that cannot go on from one that is slow. No I/O.
//
// It asks all nodes in waves, each after the last has been answered. If every node is still in two
// waves and has not moved between them, then at one moment all were still together, with nothing
// on its way. Only a rank could end that, so it lasts for ever. No timeout plays a part.
#pragma once

#include "libwire/messages.h"

namespace barempi::host {

class StallWatch {
  public:
    enum class Finding { none, deadlock, polling };

    /// `never` while a wave is under way.
    Nanoseconds next_wave() const { return awaited_ > 0 ? never : next_wave_; }
    void start(Nanoseconds now) { next_wave_ = now + period; }
    void begin_wave(size_t node_count);
    /// mpirun is at work for a rank, so this wave proves nothing.
    void note_host_work() { wave_.is_still = false; }
    Finding take(const wire::Standing& standing, Nanoseconds now);

    /// For how long ranks had polled without traffic at the last such finding.
    Nanoseconds polled_for() const { return patience_ / 2; }

  private:
    static constexpr Nanoseconds period = second;

    bool has_polled_too_long(Nanoseconds now);

    size_t awaited_ = 0;
    Nanoseconds next_wave_ = never;
    wire::Standing wave_; // The sums.
    wire::Standing last_;

    Nanoseconds last_poll_ = 0;
    Nanoseconds polling_since_ = never;
    Nanoseconds patience_ = 10 * second; // It doubles, so a program that means it is not nagged.
};

} // namespace barempi::host
