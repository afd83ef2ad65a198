// A reliable link over datagrams: messages arrive in order and exactly once.
//
// This is a pure state machine. Packets and time come in as arguments; packets and a deadline come
// out. mpirun, the proxy and the simulator all run it. It takes packets as intact: its user wraps
// them in a cipher or a checksum.
//
// Messages form a stream of bytes, cut into numbered segments. Each *packet* has a number too,
// which is never used again, even for a segment that is sent again. The other side echoes the
// highest that it has seen, so each round trip can be measured, and a segment that was overtaken is
// known lost.
#pragma once

#include "libbase/bytes.h"
#include "libbase/time.h"

#include <array>
#include <deque>
#include <map>
#include <vector>

namespace barempi::wire {

class Link {
  public:
    struct Header {
        uint64_t number;   ///< First, and from 1 up: the cipher takes it as its nonce.
        uint64_t sequence; ///< Of the segment that follows, if one does.
        uint64_t next;     ///< The first segment that the sender of this packet lacks.
        uint64_t have;     ///< Bit n: it has segment `next + n`.
        uint64_t echo;     ///< The highest number of a packet with a segment that it has seen.
    };

    static constexpr size_t segment_size = 1400;
    static constexpr size_t largest_packet = sizeof(Header) + segment_size;
    static constexpr size_t largest_message = mib;
    /// In segments. A default socket buffer, and so QEMU's user networking, holds about 90.
    static constexpr uint64_t window = 64;
    static constexpr Nanoseconds heartbeat = 250 * millisecond;

    /// With `heartbeats`, silence from the other side means that it is gone.
    Link(Nanoseconds now, bool heartbeats)
        : heartbeats_(heartbeats), last_sent_(now), last_heard_(now) {}

    /// Queues one message of two parts: all of it, or if memory runs out, none.
    void send(Bytes head, Bytes tail = {});
    /// Returns false, having changed nothing, for a packet that is repeated or makes no sense.
    bool receive(Bytes packet, Nanoseconds now);
    /// Valid until the next call of this or of `receive`.
    std::optional<Bytes> next_message();

    /// Writes the next packet that is due and returns its size, or 0.
    size_t transmit(MutableBytes out, Nanoseconds now);
    /// When to call `transmit` again, after it has returned 0.
    Nanoseconds deadline() const;

    /// Makes the next `transmit` send what it would have delayed.
    void acknowledge_now() { acknowledge_at_ = 0; }

    /// How many bytes are not acknowledged yet, counted in whole segments.
    size_t backlog() const { return outgoing_.size() * segment_size; }
    Nanoseconds silence(Nanoseconds now) const { return now - last_heard_; }
    /// For how long segments have been waiting without any being acknowledged.
    Nanoseconds stall(Nanoseconds now) const { return sent_count_ > 0 ? now - last_progress_ : 0; }
    /// This side was not running, so the time that has passed says nothing about the other.
    void excuse(Nanoseconds now) { last_heard_ = last_progress_ = now; }
    /// The other side has announced a message beyond the limit. No more will be delivered.
    bool broken() const { return broken_; }

  private:
    struct Segment {
        enum class State : uint8_t { unsent, in_flight, lost, acknowledged };

        Segment() {} // NOLINT(modernize-use-equals-default): leaves `data` uninitialized.

        State state = State::unsent;
        uint16_t size = 0;
        uint64_t number = 0; ///< Of the last packet that carried it.
        Nanoseconds sent_at = 0;
        std::array<std::byte, segment_size> data;
    };

    void append(Bytes bytes);
    bool is_new(uint64_t number);
    void take_acknowledgements(const Header& header, Nanoseconds now);
    void take_segment(const Header& header, Bytes data, Nanoseconds now);
    void measure(Nanoseconds round_trip);
    void declare_lost_before(uint64_t number);
    std::optional<size_t> choose_segment(Nanoseconds now);
    Nanoseconds timeout() const;

    bool heartbeats_;
    Nanoseconds last_sent_;
    Nanoseconds last_heard_;

    // Sending.
    std::deque<Segment> outgoing_;
    uint64_t first_sequence_ = 0; // Of `outgoing_.front()`.
    size_t sent_count_ = 0;       // The segments after these are unsent.
    size_t in_flight_ = 0;
    size_t lost_ = 0;
    uint64_t last_number_ = 0;
    uint64_t highest_echo_ = 0;
    uint64_t probe_number_ = 0;
    Nanoseconds last_progress_ = 0;
    Nanoseconds probe_at_ = never;
    unsigned probes_ = 0;
    Nanoseconds round_trip_ = 0;
    Nanoseconds variation_ = 0;
    double congestion_window_ = 32;
    double threshold_ = window;
    uint64_t recovery_number_ = 0; // Losses up to this packet have been answered already.

    // Receiving.
    uint64_t highest_number_ = 0;
    uint64_t numbers_seen_ = 1; // Bit n: packet `highest_number_ - n`.
    uint64_t echo_ = 0;
    uint64_t next_sequence_ = 0;
    std::map<uint64_t, std::vector<std::byte>> early_;
    std::vector<std::byte> stream_;
    size_t stream_read_ = 0;
    Nanoseconds acknowledge_at_ = never;
    unsigned unacknowledged_ = 0;
    bool broken_ = false;
};

} // namespace barempi::wire
