// How many segments a link may have in flight. The window doubles in each round trip at first, and
// grows by one after a loss has halved it (RFC 5681). It stops growing once more would only wait in
// a queue, so it settles at the path's rate times its delay.
#pragma once

#include "libbase/time.h"

#include <algorithm>
#include <utility>

namespace barempi::wire {

class CongestionWindow {
  public:
    CongestionWindow(size_t most, size_t segment_size)
        : most_(static_cast<double>(most)), segment_size_(static_cast<double>(segment_size)),
          threshold_(most_) {}

    size_t segments() const { return static_cast<size_t>(size_); }
    /// A packet asks for an acknowledgement after so many. That costs both sides as much as a full
    /// segment, but some have to be on their way for the window to stay full.
    size_t run() const { return std::clamp<size_t>(segments() / 2, 1, longest_run); }

    void note_round_trip(Nanoseconds latest, Nanoseconds smoothed) {
        shortest_round_trip_ = std::min(shortest_round_trip_, latest);
        is_queueing_ = std::min(latest, smoothed) > shortest_round_trip_ + longest_queue;
    }
    /// For each segment that has arrived. A window that is not used says nothing about the path.
    void grow(size_t most_in_flight) {
        if (2 * most_in_flight >= segments() &&
            (size_ * segment_size_ < always_allowed || !is_queueing_)) {
            size_ = std::min(size_ + (size_ < threshold_ ? 1 : 1 / size_), most_);
        }
    }
    void halve() { threshold_ = size_ = std::max(size_ / 2, smallest()); }
    /// The window keeps its bytes when the segments get longer.
    void set_segment_size(size_t size) {
        const double old = std::exchange(segment_size_, static_cast<double>(size));
        size_ = std::max(size_ * std::min(old / segment_size_, 1.0), smallest());
    }

  private:
    /// Below this a loss often takes a timeout to be noticed, but the windows of many senders
    /// together must fit a switch's buffer.
    double smallest() const { return segment_size_ > 2'000 ? 2 : 8; }

    static constexpr size_t longest_run = 32;
    /// A busy host delays a virtual node for longer than any queue, so delay alone must not keep
    /// the window below so many bytes.
    static constexpr double always_allowed = 90'000;
    static constexpr Nanoseconds longest_queue = 4 * millisecond;

    double most_;
    double segment_size_;
    double size_ = 32;
    double threshold_;
    Nanoseconds shortest_round_trip_ = never / 2;
    bool is_queueing_ = false;
};

} // namespace barempi::wire
