// A reliable link over datagrams: messages arrive in order and exactly once.
//
// This is a pure state machine. Packets and time come in as arguments; packets and a deadline come
// out. mpirun, the proxy and the simulator all run it. It takes packets as intact: its user wraps
// them in a cipher or a checksum.
//
// Messages form a stream of bytes, which is cut into segments as it is sent. Each *packet* has a
// number, which is never used again, even for a segment that is sent again. The other side says
// which numbers it has seen, so each round trip can be measured, and a segment that was overtaken
// is known lost. A segment is known only by its offset in the stream, so the sender is free to cut
// the stream anew when the path's MTU changes.
#pragma once

#include "libbase/function_ref.h"
#include "libwire/congestion_window.h"
#include "libwire/mtu_search.h"
#include "libwire/send_buffer.h"

#include <map>
#include <vector>

namespace barempi::wire {

class Link {
  public:
    struct Header {
        /// This `offset` marks an MTU probe, whose payload is only padding.
        static constexpr uint64_t padding = UINT64_MAX;

        /// It counts from 1, and comes first because the cipher takes it as its nonce.
        uint64_t number;
        uint64_t offset; ///< Where in the stream the payload belongs, if there is one.
        uint64_t next;   ///< The offset of the first byte that the sender of this packet lacks.
        uint64_t have;   ///< Bit n is set if the sender has seen packet `echo - n`.
        uint32_t echo;   ///< The low half of the highest number that it has seen with a payload.
        uint32_t wants_acknowledgement = 0; ///< Unless this is 0, that is not to be delayed.
    };

    /// The segment that with all headers fills an MTU of 1,500.
    static constexpr size_t segment_size = 1400;
    /// The segment that fills an MTU of 1,280, which every path must have.
    static constexpr size_t base_segment_size = segment_size - (1500 - 1280);
    static constexpr size_t jumbo_segment_size = segment_size + (9000 - 1500);
    /// With the default limits.
    static constexpr size_t largest_packet = sizeof(Header) + segment_size;
    static constexpr size_t largest_message = mib;
    /// The default for the most segments in flight. A default socket buffer, and so QEMU's user
    /// networking, holds about 90.
    static constexpr uint64_t window = 64;
    static constexpr Nanoseconds heartbeat = 250 * millisecond;

    /// Both sides must have the same window.
    struct Limits {
        size_t segment_size;
        size_t window; ///< In segments. It is a power of two.
        size_t window_bytes;
    };

    /// With `heartbeats`, silence from the other side means that it is gone.
    Link(Nanoseconds now, bool heartbeats,
         Limits limits = {segment_size, window, window* segment_size})
        : limits_(limits), heartbeats_(heartbeats), last_sent_(now), last_heard_(now) {}

    /// Queues one message of two parts: all of it, or if memory runs out, none. The bytes of `bulk`
    /// follow it in the stream, and must stay as they are until they have been acknowledged.
    void send(Bytes head, Bytes tail = {}, const Loan& bulk = {});
    /// Returns false, having changed nothing, for a packet that is repeated or makes no sense. It
    /// calls `deliver` with each next part of the stream, in which a message follows its size.
    bool receive(Bytes packet, Nanoseconds now, FunctionRef<void(Bytes)> deliver);
    /// The same for a stream without bulk, which it keeps for `next_message`.
    bool receive(Bytes packet, Nanoseconds now);
    /// Returns the next whole message, which is valid until the next call of this or of `receive`.
    std::optional<Bytes> next_message();

    /// Whether `transmit` would write a packet.
    bool has_packet(Nanoseconds now) const;
    /// Writes the next packet that is due and returns its size, or 0.
    size_t transmit(MutableBytes out, Nanoseconds now);
    /// When to call `transmit` again, after it has returned 0.
    Nanoseconds deadline() const;

    /// Makes the next `transmit` send what it would have delayed.
    void acknowledge_now() { acknowledge_at_ = 0; }
    /// A segment that comes more than this ahead of its turn is dropped, and not kept.
    void limit_early_bytes(size_t most) { most_early_bytes_ = most; }

    /// How many bytes are not acknowledged yet, how many of those take memory here, and how many
    /// have never been sent.
    size_t backlog() const { return outgoing_.end() - outgoing_.begin(); }
    size_t copied_backlog() const { return outgoing_.copied(); }
    size_t unsent() const { return outgoing_.end() - cut_; }
    uint64_t resent_packets() const { return resent_packets_; }
    Nanoseconds silence(Nanoseconds now) const { return now - last_heard_; }
    /// For how long segments have been waiting without any being acknowledged.
    Nanoseconds stall(Nanoseconds now) const { return is_waiting() ? now - last_progress_ : 0; }
    /// Restarts the clocks of `silence` and `stall`, for a pause that was not the other side's
    /// fault.
    void excuse(Nanoseconds now) { last_heard_ = last_progress_ = now; }
    /// The other side has announced a message beyond the limit. No more will be delivered.
    bool broken() const { return broken_; }

  private:
    struct Segment {
        enum class State : uint8_t { due, in_flight, acknowledged };

        uint64_t offset = 0;
        uint16_t size = 0;
        State state = State::due;
        unsigned sends = 0;
        uint64_t number = 0; ///< The number of the last packet that carried it.
        Nanoseconds sent_at = 0;

        uint64_t end() const { return offset + size; }
        bool is_cut_short() const;
    };

    /// Which packets the other side has seen.
    struct Receipt {
        uint64_t echo;
        uint64_t have;

        bool acknowledges(uint64_t packet) const {
            return packet <= echo && echo - packet < 64 && (have >> (echo - packet) & 1) != 0;
        }
    };

    bool is_waiting() const { return outgoing_.begin() < highest_sent_; }
    Segment& segment(size_t index) {
        return segments_[(first_segment_ + index) & (segments_.size() - 1)];
    }
    void make_room_for(size_t more);
    uint64_t echo_in(const Header& header) const;
    bool may_cut() const;
    bool is_sensible(const Header& header, size_t payload_size) const;
    bool is_new(uint64_t number);
    void take_acknowledgements(const Header& header, Nanoseconds now);
    bool take_echo(Receipt receipt, Nanoseconds now);
    void acknowledge(Segment& segment, uint64_t echo, Nanoseconds now);
    void declare_lost(Segment& segment);
    void fall_back_to_base_size();
    void measure(Nanoseconds round_trip);
    void take_payload(const Header& header, Bytes data, Nanoseconds now,
                      FunctionRef<void(Bytes)> deliver);
    void pass_on(uint64_t offset, Bytes data, FunctionRef<void(Bytes)> deliver);
    Segment* choose_segment(Nanoseconds now);
    size_t write_segment(Segment& segment, MutableBytes out, Nanoseconds now);
    MutableBytes write_header(MutableBytes out, uint64_t offset, Nanoseconds now,
                              bool wants_acknowledgement = false);
    Nanoseconds timeout() const;

    Limits limits_;
    bool heartbeats_;
    Nanoseconds last_sent_;
    Nanoseconds last_heard_;

    // Sending.
    SendBuffer outgoing_;
    MtuSearch mtu_{base_segment_size, segment_size, limits_.segment_size};
    std::vector<Segment> segments_; // A ring that `send` enlarges, so `transmit` needs no memory.
    size_t first_segment_ = 0;
    size_t segment_count_ = 0;
    uint64_t cut_ = 0; // The offset at which the next segment will begin.
    // The end of all that was ever sent. It lies beyond `cut_` after a fall back to the base size.
    uint64_t highest_sent_ = 0;
    bool wants_longer_ = false; // A segment of this burst could not take all that was waiting.
    size_t in_flight_ = 0;
    size_t due_ = 0;
    uint64_t last_number_ = 0;
    uint64_t resent_packets_ = 0;
    uint64_t highest_echo_ = 0;
    uint64_t probe_number_ = 0;
    Nanoseconds last_progress_ = 0;
    Nanoseconds probe_at_ = never;
    unsigned probes_ = 0;
    Nanoseconds round_trip_ = 0;
    Nanoseconds variation_ = 0;
    CongestionWindow congestion_window_{limits_.window, segment_size};
    size_t most_in_flight_ = 0;    // Since the link was last idle.
    size_t run_ = 0;               // The segments since the last that asked for an acknowledgement.
    uint64_t recovery_number_ = 0; // Losses up to this packet have been answered already.

    // Receiving.
    uint64_t highest_number_ = 0;
    uint64_t numbers_seen_ = 1; // Bit n is set if packet `highest_number_ - n` has come.
    uint64_t echo_ = 0;
    uint64_t next_offset_ = 0;
    // Segments that came out of order, by offset. They may overlap.
    std::map<uint64_t, std::vector<std::byte>> early_;
    size_t most_early_bytes_ = SIZE_MAX;
    std::vector<std::byte> stream_;
    size_t stream_read_ = 0;
    Nanoseconds acknowledge_at_ = never;
    bool broken_ = false;
};

} // namespace barempi::wire
