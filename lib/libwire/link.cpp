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
/// A long segment that is lost this often may no longer fit the path's MTU.
constexpr unsigned sends_in_full = 4;

} // namespace

/// Whether a segment has been lost so often that only its start is sent now. If that arrives where
/// the whole did not, the path is a black hole for long packets. A mere timeout shows no such
/// thing: the other side may just be busy.
bool Link::Segment::is_cut_short() const {
    return sends > sends_in_full && size > base_segment_size;
}

void Link::make_room_for(size_t more) {
    const size_t needed =
        std::min(segment_count_ + 16 + (unsent() + more) / base_segment_size, limits_.window);
    if (needed > segments_.size()) {
        std::vector<Segment> larger(std::max(std::bit_ceil(needed), window));
        for (size_t index = 0; index < segment_count_; index++) {
            larger[index] = segment(index);
        }
        segments_ = std::move(larger);
        first_segment_ = 0;
    }
}

void Link::send(Bytes head, Bytes tail, const Loan& bulk) {
    const auto size = static_cast<MessageSize>(head.size() + tail.size());
    make_room_for(size + bulk.size);
    outgoing_.append({bytes_of(size), head, tail}, bulk);
}

[[gnu::flatten]] bool Link::receive(Bytes packet, Nanoseconds now,
                                    FunctionRef<void(Bytes)> deliver) {
    auto header = take<Header>(packet);
    if (!header || !is_sensible(*header, packet.size()) || !is_new(header->number)) {
        return false;
    }
    last_heard_ = now;
    take_acknowledgements(*header, now);
    if (!packet.empty() && !broken_) {
        take_payload(*header, packet, now, deliver);
    }
    return true;
}

bool Link::receive(Bytes packet, Nanoseconds now) {
    return receive(packet, now, [&](Bytes bytes) {
        stream_.erase(stream_.begin(), stream_.begin() + static_cast<ptrdiff_t>(stream_read_));
        stream_read_ = 0;
        stream_.insert(stream_.end(), bytes.begin(), bytes.end());
    });
}

/// It is beyond `last_number_` if no packet has had that low half.
uint64_t Link::echo_in(const Header& header) const {
    return last_number_ - static_cast<uint32_t>(last_number_ - header.echo);
}

/// There may be more early segments than a window, since a sender that cuts its stream anew sends
/// some of it twice.
bool Link::is_sensible(const Header& header, size_t payload_size) const {
    const bool is_early =
        payload_size > 0 && header.offset != Header::padding && header.offset > next_offset_;
    const bool has_room =
        header.offset - next_offset_ < std::min(limits_.window_bytes, most_early_bytes_) &&
        early_.size() < 4 * limits_.window;
    return payload_size <= limits_.segment_size && header.next <= highest_sent_ &&
           echo_in(header) <= last_number_ && (!is_early || has_room);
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
    const uint64_t echo = echo_in(header);
    bool progress = header.next > outgoing_.begin();
    if (progress) {
        for (; segment_count_ > 0 && segment(0).end() <= header.next; segment_count_--) {
            acknowledge(segment(0), echo, now);
            first_segment_++;
        }
        outgoing_.drop_before(header.next);
        cut_ = std::max(cut_, header.next);
    }
    if (echo > highest_echo_) {
        highest_echo_ = echo;
        progress |= take_echo({echo, header.have}, now);
    }
    if (progress) {
        last_progress_ = now;
        probes_ = 0;
        probe_at_ = segment_count_ > 0 ? now + timeout() : never;
    }
}

/// Learns which packets have arrived, and which are lost. Returns whether any segment has arrived.
bool Link::take_echo(Receipt receipt, Nanoseconds now) {
    // A probe went out a whole timeout after its predecessors: they are not merely late.
    const uint64_t overtaken = receipt.echo + 1 - std::min(receipt.echo, reordering);
    const uint64_t lost_before =
        std::max(overtaken, receipt.echo >= probe_number_ ? probe_number_ : 0);
    if (const uint64_t probe = mtu_.awaited();
        probe != 0 && (receipt.acknowledges(probe) || probe < lost_before)) {
        mtu_.note_outcome(receipt.acknowledges(probe), now);
        congestion_window_.set_segment_size(std::max(mtu_.size(), segment_size));
    }

    bool progress = false;
    for (size_t index = 0; index < segment_count_; index++) {
        Segment& each = segment(index);
        if (each.sends == 1 && each.number > receipt.echo) {
            break; // All further ones were sent later still.
        }
        if (each.state == Segment::State::acknowledged || !receipt.acknowledges(each.number)) {
            if (each.state == Segment::State::in_flight && each.number < lost_before) {
                declare_lost(each);
            }
        } else if (each.is_cut_short()) {
            fall_back_to_base_size();
            return true;
        } else {
            acknowledge(each, receipt.echo, now);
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
    congestion_window_.grow(most_in_flight_);
}

/// Halves the congestion window, but only once for the losses of one round trip.
void Link::declare_lost(Segment& segment) {
    segment.state = Segment::State::due;
    in_flight_--;
    due_++;
    if (segment.number > recovery_number_) {
        recovery_number_ = last_number_;
        congestion_window_.halve();
    }
}

/// All that is not acknowledged goes out again in short segments, and the search begins anew.
void Link::fall_back_to_base_size() {
    mtu_ = {base_segment_size, segment_size, limits_.segment_size};
    congestion_window_.set_segment_size(segment_size);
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
    } else {
        const auto [less, more] = std::minmax(round_trip, round_trip_);
        variation_ = (3 * variation_ + more - less) / 4;
        round_trip_ = std::max<Nanoseconds>((7 * round_trip_ + round_trip) / 8, 1);
    }
    congestion_window_.note_round_trip(round_trip, round_trip_);
}

Nanoseconds Link::timeout() const {
    const Nanoseconds base =
        round_trip_ == 0 ? first_timeout : round_trip_ + 4 * variation_ + 2 * acknowledgement_delay;
    // In a switch that many senders keep full, the first probes are often lost too.
    return std::min(base << (std::clamp(probes_, 3U, 13U) - 3), longest_timeout);
}

void Link::take_payload(const Header& header, Bytes data, Nanoseconds now,
                        FunctionRef<void(Bytes)> deliver) {
    echo_ = std::max(echo_, header.number);
    // A gap or a repeat is news that the sender needs at once.
    const bool is_padding = header.offset == Header::padding;
    const bool can_wait = (is_padding || header.offset == next_offset_) && early_.empty() &&
                          header.wants_acknowledgement == 0;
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
    pass_on(header.offset, data, deliver);
    for (; !early_.empty() && early_.begin()->first <= next_offset_; early_.erase(early_.begin())) {
        pass_on(early_.begin()->first, early_.begin()->second, deliver);
    }
}

/// Delivers what is new of a segment that leaves no gap.
void Link::pass_on(uint64_t offset, Bytes data, FunctionRef<void(Bytes)> deliver) {
    assert(offset <= next_offset_);
    const Bytes fresh = data.subspan(std::min<uint64_t>(next_offset_ - offset, data.size()));
    deliver(fresh);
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

bool Link::may_cut() const {
    return unsent() > 0 && segment_count_ < segments_.size() &&
           cut_ - outgoing_.begin() < limits_.window_bytes;
}

bool Link::has_packet(Nanoseconds now) const {
    return (in_flight_ < congestion_window_.segments() && (due_ > 0 || may_cut())) ||
           now >= deadline() || (wants_longer_ && mtu_.next_probe(now));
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
    if (in_flight_ >= congestion_window_.segments()) {
        return nullptr;
    }
    for (size_t index = 0; due_ > 0; index++) {
        if (segment(index).state == Segment::State::due) {
            return &segment(index);
        }
    }
    if (!may_cut()) {
        return nullptr;
    }
    if (segment_count_ == 0) {
        last_progress_ = now;
        probe_at_ = now + timeout();
        most_in_flight_ = run_ = 0;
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

[[gnu::flatten]] size_t Link::transmit(MutableBytes out, Nanoseconds now) {
    // An MTU probe follows a run or a burst, so that it is still within `have` when it is
    // acknowledged.
    const bool is_probe_first = run_ == 0 && wants_longer_ && mtu_.next_probe(now);
    if (Segment* segment = is_probe_first ? nullptr : choose_segment(now)) {
        return write_segment(*segment, out, now);
    }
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
    resent_packets_ += segment.sends++ > 0 ? 1 : 0;
    segment.number = last_number_ + 1;
    segment.sent_at = now;
    most_in_flight_ = std::max(most_in_flight_, in_flight_);
    run_ = run_ + 1 < congestion_window_.run() ? run_ + 1 : 0;

    // If the stream was cut anew, the start of the oldest segment may be acknowledged already.
    const uint64_t begin = std::max(segment.offset, outgoing_.begin());
    const size_t size =
        std::min(segment.end() - begin, segment.is_cut_short() ? base_segment_size : SIZE_MAX);
    outgoing_.copy(begin, write_header(out, begin, now, run_ == 0).first(size));
    return sizeof(Header) + size;
}

/// Returns the room for the payload.
MutableBytes Link::write_header(MutableBytes out, uint64_t offset, Nanoseconds now,
                                bool wants_acknowledgement) {
    const uint64_t since_echo = highest_number_ - echo_;
    const uint64_t have = since_echo < 64 ? numbers_seen_ >> since_echo : 1;
    acknowledge_at_ = never;
    last_sent_ = now;
    return put(out,
               bytes_of(Header{++last_number_, offset, next_offset_, have,
                               static_cast<uint32_t>(echo_), wants_acknowledgement ? 1U : 0U}));
}

Nanoseconds Link::deadline() const {
    return std::min({probe_at_, acknowledge_at_, heartbeats_ ? last_sent_ + heartbeat : never});
}

} // namespace barempi::wire
