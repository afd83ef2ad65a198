// Finds how long a segment the path to the other side carries, in the manner of RFC 8899.
//
// A link starts with a size that every path carries, and sends a padded *MTU probe* to try a longer
// one. No data depends on a probe, and no ICMP message is needed, so it makes no difference why a
// path fails to deliver a long packet. The first probes try the usual size and then the most, and
// later ones bisect.
#pragma once

#include "libbase/time.h"

#include <cstddef>
#include <optional>

namespace barempi::wire {

class MtuSearch {
  public:
    MtuSearch(size_t least, size_t usual, size_t most)
        : usual_(usual), most_(most), proven_(least), candidate_(usual) {}

    /// Returns the longest segment size that is known to arrive.
    size_t size() const { return proven_; }

    /// The size to try next, if a probe is due.
    std::optional<size_t> next_probe(Nanoseconds now) const {
        const bool is_due = proven_ < most_ && awaited_ == 0 && now >= resume_at_;
        return is_due ? std::optional(candidate_) : std::nullopt;
    }

    void note_probe(uint64_t packet_number) { awaited_ = packet_number; }
    /// The packet number of the probe that is under way, or 0.
    uint64_t awaited() const { return awaited_; }

    void note_outcome(bool has_arrived, Nanoseconds now) {
        awaited_ = 0;
        if (!has_arrived && ++losses_ < losses_to_give_up) {
            return;
        }
        losses_ = 0;
        (has_arrived ? proven_ : too_long_) = candidate_;
        const size_t precision = proven_ < usual_ ? 8 : 64;
        if (too_long_ == 0) {
            candidate_ = most_;
        } else if (too_long_ > proven_ + precision) {
            // Most paths without jumbo frames have just the usual size, which one step shows.
            candidate_ = proven_ == usual_ ? usual_ + precision : (proven_ + too_long_) / 2;
        } else {
            // The search is over, but the path may change, and probes may have been lost by chance.
            too_long_ = 0;
            candidate_ = proven_ < usual_ ? usual_ : most_;
            resume_at_ = now + pause;
        }
    }

  private:
    static constexpr unsigned losses_to_give_up = 3;
    static constexpr Nanoseconds pause = 30 * second;

    size_t usual_;
    size_t most_;
    size_t proven_;
    size_t candidate_;
    size_t too_long_ = 0; // 0 until this search has given up on a size.
    uint64_t awaited_ = 0;
    unsigned losses_ = 0;
    Nanoseconds resume_at_ = 0;
};

} // namespace barempi::wire
