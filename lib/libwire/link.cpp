#include "libwire/link.h"

#include <algorithm>

namespace barempi::wire {
namespace {

using MessageSize = uint32_t;

/// Long enough for a reply to carry the acknowledgement.
constexpr Nanoseconds acknowledgement_delay = millisecond;
constexpr Nanoseconds first_timeout = 50 * millisecond;
constexpr Nanoseconds longest_timeout = 500 * millisecond;
/// A packet that fewer have overtaken may only be late.
constexpr uint64_t reordering = 3;
constexpr double smallest_congestion_window = 8;
/// An acknowledgement costs both sides as much as a full segment, so one answers this many.
constexpr unsigned longest_run = 16;

} // namespace

void Link::send(Bytes head, Bytes tail) {
    const size_t count = outgoing_.size();
    const uint16_t last_size = count > 0 ? outgoing_.back().size : 0;
    try {
        append(bytes_of(static_cast<MessageSize>(head.size() + tail.size())));
        append(head);
        append(tail);
    } catch (const std::bad_alloc&) {
        // Half a message would swallow the next one, which is the one that tells of the failure.
        outgoing_.resize(count);
        if (count > 0) {
            outgoing_.back().size = last_size;
        }
        throw;
    }
}

/// Small messages share a segment for as long as it has to wait.
void Link::append(Bytes bytes) {
    while (!bytes.empty()) {
        if (sent_count_ == outgoing_.size() || outgoing_.back().size == segment_size) {
            outgoing_.emplace_back();
        }
        Segment& segment = outgoing_.back();
        const size_t size = std::min(bytes.size(), segment_size - segment.size);
        put(std::span(segment.data).subspan(segment.size), bytes.first(size));
        segment.size += size;
        bytes = bytes.subspan(size);
    }
}

bool Link::receive(Bytes packet, Nanoseconds now) {
    auto header = take<Header>(packet);
    if (!header || packet.size() > segment_size || header->next > first_sequence_ + sent_count_ ||
        header->echo > last_number_ ||
        (!packet.empty() && header->sequence >= next_sequence_ + window) ||
        !is_new(header->number)) {
        return false;
    }
    last_heard_ = now;
    take_acknowledgements(*header, now);
    if (!packet.empty() && !broken_) {
        take_segment(*header, packet, now);
    }
    return true;
}

/// A packet that is too old to tell counts as seen.
bool Link::is_new(uint64_t number) {
    if (number > highest_number_) {
        const uint64_t ahead = number - highest_number_;
        numbers_seen_ = (ahead < 64 ? numbers_seen_ << ahead : 0) | 1;
        highest_number_ = number;
        return true;
    }
    const uint64_t behind = highest_number_ - number;
    if (behind >= 64 || (numbers_seen_ >> behind & 1) != 0) {
        return false;
    }
    numbers_seen_ |= uint64_t{1} << behind;
    return true;
}

void Link::take_acknowledgements(const Header& header, Nanoseconds now) {
    const uint64_t end = header.next + std::bit_width(header.have);
    bool progress = false;
    for (size_t index = 0; index < sent_count_ && first_sequence_ + index < end; index++) {
        const uint64_t sequence = first_sequence_ + index;
        Segment& segment = outgoing_[index];
        if (segment.state == Segment::State::acknowledged ||
            (sequence >= header.next && (header.have >> (sequence - header.next) & 1) == 0)) {
            continue;
        }
        (segment.state == Segment::State::lost ? lost_ : in_flight_)--;
        segment.state = Segment::State::acknowledged;
        progress = true;
        if (segment.number == header.echo) {
            measure(now - segment.sent_at);
        }
        congestion_window_ += congestion_window_ < threshold_ ? 1 : 1 / congestion_window_;
        congestion_window_ = std::min(congestion_window_, double{window});
    }
    for (; first_sequence_ < header.next; first_sequence_++, sent_count_--) {
        outgoing_.pop_front();
    }

    if (header.echo > highest_echo_) {
        highest_echo_ = header.echo;
        // A probe went out a whole timeout after its predecessors: they are not merely late.
        const uint64_t overtaken = header.echo + 1 - std::min(header.echo, reordering);
        declare_lost_before(std::max(overtaken, header.echo >= probe_number_ ? probe_number_ : 0));
    }
    if (progress) {
        last_progress_ = now;
        probes_ = 0;
        probe_at_ = sent_count_ > 0 ? now + timeout() : never;
    }
}

/// Halves the congestion window, but only once for the losses of one round trip.
void Link::declare_lost_before(uint64_t number) {
    for (size_t index = 0; index < sent_count_; index++) {
        Segment& segment = outgoing_[index];
        if (segment.state != Segment::State::in_flight || segment.number >= number) {
            continue;
        }
        segment.state = Segment::State::lost;
        in_flight_--;
        lost_++;
        if (segment.number > recovery_number_) {
            recovery_number_ = last_number_;
            congestion_window_ = std::max(congestion_window_ / 2, smallest_congestion_window);
            threshold_ = congestion_window_;
        }
    }
}

/// The estimator of RFC 6298. An acknowledgement that has sat out an outage measures only that.
void Link::measure(Nanoseconds round_trip) {
    if (round_trip > longest_timeout) {
        return;
    }
    if (round_trip_ == 0) {
        round_trip_ = std::max<Nanoseconds>(round_trip, 1);
        variation_ = round_trip / 2;
        return;
    }
    const Nanoseconds error = std::max(round_trip, round_trip_) - std::min(round_trip, round_trip_);
    variation_ = (3 * variation_ + error) / 4;
    round_trip_ = std::max<Nanoseconds>((7 * round_trip_ + round_trip) / 8, 1);
}

Nanoseconds Link::timeout() const {
    const Nanoseconds base =
        round_trip_ == 0 ? first_timeout : round_trip_ + 4 * variation_ + 2 * acknowledgement_delay;
    return std::min(base << std::min(probes_, 10U), longest_timeout);
}

void Link::take_segment(const Header& header, Bytes data, Nanoseconds now) {
    echo_ = std::max(echo_, header.number);
    // A gap, a repeat or a run of segments is news that the sender needs at once.
    const bool in_turn = header.sequence == next_sequence_;
    const bool can_wait = in_turn && early_.empty() && ++unacknowledged_ < longest_run;
    acknowledge_at_ = std::min(acknowledge_at_, can_wait ? now + acknowledgement_delay : now);

    if (header.sequence > next_sequence_) {
        early_.try_emplace(header.sequence, data.begin(), data.end());
    }
    if (!in_turn) {
        return;
    }
    stream_.erase(stream_.begin(), stream_.begin() + static_cast<ptrdiff_t>(stream_read_));
    stream_read_ = 0;
    stream_.insert(stream_.end(), data.begin(), data.end());
    while (auto next = early_.extract(++next_sequence_)) {
        stream_.insert(stream_.end(), next.mapped().begin(), next.mapped().end());
    }
}

std::optional<Bytes> Link::next_message() {
    Bytes unread = Bytes(stream_).subspan(stream_read_);
    auto size = take<MessageSize>(unread);
    broken_ = broken_ || size > largest_message;
    if (broken_ || !size || *size > unread.size()) {
        return std::nullopt;
    }
    stream_read_ += sizeof(MessageSize) + *size;
    return unread.first(*size);
}

/// On a timeout only the oldest segment goes out again, as a probe. The other side may just be
/// busy, and if more was lost, the probe's echo will show it.
std::optional<size_t> Link::choose_segment(Nanoseconds now) {
    if (now >= probe_at_) {
        probes_++;
        probe_at_ = now + timeout();
        probe_number_ = last_number_ + 1;
        return 0;
    }
    if (static_cast<double>(in_flight_) >= congestion_window_) {
        return std::nullopt;
    }
    if (lost_ > 0) {
        return std::ranges::find(outgoing_, Segment::State::lost, &Segment::state) -
               outgoing_.begin();
    }
    if (sent_count_ == std::min(outgoing_.size(), window)) {
        return std::nullopt;
    }
    if (sent_count_ == 0) {
        last_progress_ = now;
        probe_at_ = now + timeout();
    }
    return sent_count_++;
}

size_t Link::transmit(MutableBytes out, Nanoseconds now) {
    const std::optional<size_t> index = choose_segment(now);
    if (!index && now < deadline()) {
        return 0;
    }
    Header header{++last_number_, first_sequence_ + index.value_or(0), next_sequence_, 0, echo_};
    for (const auto& [sequence, data] : early_) {
        header.have |= uint64_t{1} << (sequence - next_sequence_);
    }
    Bytes data;
    if (index) {
        Segment& segment = outgoing_[*index];
        lost_ -= segment.state == Segment::State::lost ? 1 : 0;
        in_flight_ += segment.state == Segment::State::in_flight ? 0 : 1;
        segment.state = Segment::State::in_flight;
        segment.number = header.number;
        segment.sent_at = now;
        data = std::span(segment.data).first(segment.size);
    }
    put(put(out, bytes_of(header)), data);
    acknowledge_at_ = never;
    unacknowledged_ = 0;
    last_sent_ = now;
    return sizeof header + data.size();
}

Nanoseconds Link::deadline() const {
    return std::min({probe_at_, acknowledge_at_, heartbeats_ ? last_sent_ + heartbeat : never});
}

} // namespace barempi::wire
