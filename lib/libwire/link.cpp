#include "libwire/link.h"

#include <algorithm>
#include <cassert>
#include <utility>

namespace barempi::wire {
namespace {

using MessageSize = uint32_t;

/// An acknowledgement waits this long, so that a reply can carry it.
constexpr Nanoseconds acknowledgement_delay = millisecond;
constexpr Nanoseconds first_timeout = 50 * millisecond;
constexpr Nanoseconds longest_timeout = 500 * millisecond;
/// A packet counts as lost once this many later ones have arrived. Until then it may only be late.
constexpr uint64_t reordering = 3;
constexpr double smallest_congestion_window = 8;
/// An acknowledgement costs both sides as much as a full segment, so one answers this many.
constexpr unsigned longest_run = 16;
/// A long segment that is lost this often may no longer fit the path's MTU.
constexpr unsigned sends_in_full = 4;
/// This is more than a window, since a sender that cuts its stream anew sends some of it twice.
constexpr size_t most_early_segments = 4 * Link::window;

} // namespace

/// Whether a segment has been lost so often that only its start is sent now. If that arrives where
/// the whole did not, the path is a black hole for long packets. A mere timeout shows no such
/// thing: the other side may just be busy.
bool Link::Segment::is_cut_short() const {
    return sends > sends_in_full && size > base_segment_size;
}

void Link::send(Bytes head, Bytes tail) {
    outgoing_.append({bytes_of(static_cast<MessageSize>(head.size() + tail.size())), head, tail});
}

bool Link::receive(Bytes packet, Nanoseconds now) {
    auto header = take<Header>(packet);
    if (!header || !is_sensible(*header, packet.size()) || !is_new(header->number)) {
        return false;
    }
    last_heard_ = now;
    take_acknowledgements(*header, now);
    if (!packet.empty() && !broken_) {
        take_payload(*header, packet, now);
    }
    return true;
}

bool Link::is_sensible(const Header& header, size_t payload_size) const {
    const bool is_early =
        payload_size > 0 && header.offset != Header::padding && header.offset > next_offset_;
    const bool has_room =
        header.offset - next_offset_ < window * segment_size && early_.size() < most_early_segments;
    return payload_size <= segment_size && header.next <= highest_sent_ &&
           header.echo <= last_number_ && (!is_early || has_room);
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
    bool progress = header.next > outgoing_.begin();
    if (progress) {
        for (; segment_count_ > 0 && segment(0).end() <= header.next; segment_count_--) {
            acknowledge(segment(0), header.echo, now);
            first_segment_++;
        }
        outgoing_.drop_before(header.next);
        cut_ = std::max(cut_, header.next);
    }
    if (header.echo > highest_echo_) {
        highest_echo_ = header.echo;
        progress |= take_echo(header, now);
    }
    if (progress) {
        last_progress_ = now;
        probes_ = 0;
        probe_at_ = segment_count_ > 0 ? now + timeout() : never;
    }
}

/// Learns which packets have arrived, and which are lost. Returns whether any segment has arrived.
bool Link::take_echo(const Header& header, Nanoseconds now) {
    // A probe went out a whole timeout after its predecessors: they are not merely late.
    const uint64_t overtaken = header.echo + 1 - std::min(header.echo, reordering);
    const uint64_t lost_before =
        std::max(overtaken, header.echo >= probe_number_ ? probe_number_ : 0);
    if (const uint64_t probe = mtu_.awaited();
        probe != 0 && (header.acknowledges(probe) || probe < lost_before)) {
        mtu_.note_outcome(header.acknowledges(probe), now);
    }

    bool progress = false;
    for (size_t index = 0; index < segment_count_; index++) {
        Segment& each = segment(index);
        if (each.state == Segment::State::acknowledged || !header.acknowledges(each.number)) {
            if (each.state == Segment::State::in_flight && each.number < lost_before) {
                declare_lost(each);
            }
        } else if (each.is_cut_short()) {
            fall_back_to_base_size();
            return true;
        } else {
            acknowledge(each, header.echo, now);
            progress = true;
        }
    }
    return progress;
}

void Link::acknowledge(Segment& segment, uint64_t echo, Nanoseconds now) {
    if (segment.state == Segment::State::acknowledged) {
        return;
    }
    (segment.state == Segment::State::due ? due_ : in_flight_)--;
    segment.state = Segment::State::acknowledged;
    if (segment.number == echo) {
        measure(now - segment.sent_at);
    }
    congestion_window_ += congestion_window_ < threshold_ ? 1 : 1 / congestion_window_;
    congestion_window_ = std::min(congestion_window_, double{window});
}

/// Halves the congestion window, but only once for the losses of one round trip.
void Link::declare_lost(Segment& segment) {
    segment.state = Segment::State::due;
    in_flight_--;
    due_++;
    if (segment.number > recovery_number_) {
        recovery_number_ = last_number_;
        congestion_window_ = std::max(congestion_window_ / 2, smallest_congestion_window);
        threshold_ = congestion_window_;
    }
}

/// All that is not acknowledged goes out again in short segments, and the search begins anew.
void Link::fall_back_to_base_size() {
    mtu_ = {base_segment_size, segment_size};
    segment_count_ = in_flight_ = due_ = 0;
    cut_ = outgoing_.begin();
}

/// Updates the round-trip estimate as in RFC 6298. A sample that spans an outage would measure only
/// the outage, and is ignored.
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

void Link::take_payload(const Header& header, Bytes data, Nanoseconds now) {
    echo_ = std::max(echo_, header.number);
    // A gap, a repeat or a run of segments is news that the sender needs at once.
    const bool is_padding = header.offset == Header::padding;
    const bool can_wait = (is_padding || header.offset == next_offset_) && early_.empty() &&
                          ++unacknowledged_ < longest_run;
    acknowledge_at_ = std::min(acknowledge_at_, can_wait ? now + acknowledgement_delay : now);
    if (is_padding) {
        return;
    }
    if (header.offset > next_offset_) {
        if (std::vector<std::byte>& held = early_[header.offset]; held.size() < data.size()) {
            held.assign(data.begin(), data.end());
        }
        return;
    }
    stream_.erase(stream_.begin(), stream_.begin() + static_cast<ptrdiff_t>(stream_read_));
    stream_read_ = 0;
    extend_stream(header.offset, data);
    for (; !early_.empty() && early_.begin()->first <= next_offset_; early_.erase(early_.begin())) {
        extend_stream(early_.begin()->first, early_.begin()->second);
    }
}

/// Takes what is new of a segment that leaves no gap.
void Link::extend_stream(uint64_t offset, Bytes data) {
    assert(offset <= next_offset_);
    const Bytes fresh = data.subspan(std::min<uint64_t>(next_offset_ - offset, data.size()));
    stream_.insert(stream_.end(), fresh.begin(), fresh.end());
    next_offset_ += fresh.size();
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
Link::Segment* Link::choose_segment(Nanoseconds now) {
    if (now >= probe_at_) {
        probes_++;
        probe_at_ = now + timeout();
        probe_number_ = last_number_ + 1;
        return &segment(0);
    }
    if (static_cast<double>(in_flight_) >= congestion_window_) {
        return nullptr;
    }
    for (size_t index = 0; due_ > 0; index++) {
        if (segment(index).state == Segment::State::due) {
            return &segment(index);
        }
    }
    if (cut_ == outgoing_.end() || segment_count_ == window) {
        return nullptr;
    }
    if (segment_count_ == 0) {
        last_progress_ = now;
        probe_at_ = now + timeout();
    }
    // Small messages share a segment for as long as they have had to wait.
    const auto size = static_cast<uint16_t>(std::min(outgoing_.end() - cut_, mtu_.size()));
    Segment& fresh = segment(segment_count_++) = {cut_, size};
    due_++;
    cut_ += size;
    wants_longer_ |= cut_ < outgoing_.end();
    highest_sent_ = std::max(highest_sent_, cut_);
    return &fresh;
}

size_t Link::transmit(MutableBytes out, Nanoseconds now) {
    if (Segment* segment = choose_segment(now)) {
        return write_segment(*segment, out, now);
    }
    // An MTU probe follows a burst, so that it is still within `have` when that is acknowledged.
    if (const auto size =
            std::exchange(wants_longer_, false) ? mtu_.next_probe(now) : std::nullopt) {
        std::ranges::fill(write_header(out, Header::padding, now).first(*size), std::byte{0});
        mtu_.note_probe(last_number_);
        return sizeof(Header) + *size;
    }
    if (now < deadline()) {
        return 0;
    }
    write_header(out, 0, now);
    return sizeof(Header);
}

size_t Link::write_segment(Segment& segment, MutableBytes out, Nanoseconds now) {
    due_ -= segment.state == Segment::State::due ? 1 : 0;
    in_flight_ += segment.state == Segment::State::in_flight ? 0 : 1;
    segment.state = Segment::State::in_flight;
    segment.sends++;
    segment.number = last_number_ + 1;
    segment.sent_at = now;

    // If the stream was cut anew, the start of the oldest segment may be acknowledged already.
    const uint64_t begin = std::max(segment.offset, outgoing_.begin());
    const size_t size =
        std::min(segment.end() - begin, segment.is_cut_short() ? base_segment_size : segment_size);
    outgoing_.copy(begin, write_header(out, begin, now).first(size));
    return sizeof(Header) + size;
}

/// Returns the room for the payload.
MutableBytes Link::write_header(MutableBytes out, uint64_t offset, Nanoseconds now) {
    const uint64_t since_echo = highest_number_ - echo_;
    const uint64_t have = since_echo < 64 ? numbers_seen_ >> since_echo : 1;
    acknowledge_at_ = never;
    unacknowledged_ = 0;
    last_sent_ = now;
    return put(out, bytes_of(Header{++last_number_, offset, next_offset_, have, echo_}));
}

Nanoseconds Link::deadline() const {
    return std::min({probe_at_, acknowledge_at_, heartbeats_ ? last_sent_ + heartbeat : never});
}

} // namespace barempi::wire
