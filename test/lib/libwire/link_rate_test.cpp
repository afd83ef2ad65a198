// How much of a simulated Ethernet the link fills: alone, and with many senders into one port of a
// switch whose buffer is small.
#include "libwire/link.h"

#include <cstring>
#include <functional>
#include <gtest/gtest.h>

namespace barempi::wire {
namespace {

/// What a frame takes on the wire beyond its link packet: the preamble, the gap, Ethernet's header
/// and CRC, the headers of IP and UDP, and a peer packet's header and checksum.
constexpr size_t framing = 20 + 18 + 28 + 24;

struct Ethernet {
    uint64_t megabits;
    size_t senders = 1;
    size_t segment_size = Link::segment_size;
    size_t switch_buffer = 128 * kib;
    Nanoseconds delay = 20 * microsecond; ///< Each way, with the time that the proxies take.

    Nanoseconds time_for(size_t bytes) const { return bytes * 8'000 / megabits; }
};

class Ones final : public Lender {
    void read(uint32_t /*owner*/, uint64_t /*address*/, MutableBytes out) override {
        std::memset(out.data(), 1, out.size());
    }
};

class Incast {
  public:
    Incast(const Ethernet& wire, size_t size_each) : wire_(wire) {
        const Link::Limits limits{wire.segment_size, 512, mib};
        for (size_t sender = 0; sender < wire.senders; sender++) {
            flows_.push_back({{0, false, limits}, {0, false, limits}});
            flows_.back().sender.send({}, {}, {&ones_, 0, 0, size_each});
        }
        left_ = (sizeof(uint32_t) + size_each) * wire.senders;
    }

    /// Returns when the last byte has arrived.
    Nanoseconds run() {
        while (left_ > 0) {
            Nanoseconds next = never;
            for (Flow& flow : flows_) {
                next = std::min({next, send_data(flow), send_acknowledgements(flow)});
            }
            now_ = std::min(next, events_.empty() ? never : events_.begin()->first);
            while (!events_.empty() && events_.begin()->first <= now_) {
                events_.extract(events_.begin()).mapped()();
            }
        }
        return now_;
    }

  private:
    using Packet = std::vector<std::byte>;

    struct Flow {
        Link sender, receiver;
        Nanoseconds card_free_at = 0;
    };

    Packet next_packet(Link& link) const {
        std::array<std::byte, sizeof(Link::Header) + Link::jumbo_segment_size> room;
        return {room.begin(), room.begin() + link.transmit(room, now_)};
    }

    /// The card's queue holds 128 frames.
    Nanoseconds send_data(Flow& flow) {
        const Nanoseconds queue_time = wire_.time_for(128 * wire_.segment_size);
        while (flow.sender.has_packet(now_)) {
            if (flow.card_free_at > now_ + queue_time) {
                return flow.card_free_at - queue_time / 2;
            }
            const Packet packet = next_packet(flow.sender);
            flow.card_free_at =
                std::max(flow.card_free_at, now_) + wire_.time_for(packet.size() + framing);
            events_.emplace(flow.card_free_at, [this, &flow, packet] { forward(flow, packet); });
        }
        return flow.sender.deadline();
    }

    void forward(Flow& flow, const Packet& packet) {
        const Nanoseconds end =
            std::max(port_free_at_, now_) + wire_.time_for(packet.size() + framing);
        if (end - now_ <= wire_.time_for(wire_.switch_buffer)) {
            port_free_at_ = end;
            events_.emplace(end + wire_.delay, [this, &flow, packet] {
                flow.receiver.receive(packet, now_, [&](Bytes bytes) { left_ -= bytes.size(); });
            });
        }
    }

    Nanoseconds send_acknowledgements(Flow& flow) {
        if (flow.receiver.has_packet(now_)) {
            events_.emplace(now_ + wire_.delay, [this, &flow, packet = next_packet(flow.receiver)] {
                flow.sender.receive(packet, now_);
            });
        }
        return flow.receiver.deadline();
    }

    Ethernet wire_;
    Ones ones_;
    std::deque<Flow> flows_;
    std::multimap<Nanoseconds, std::function<void()>> events_;
    Nanoseconds now_ = 0;
    Nanoseconds port_free_at_ = 0;
    size_t left_ = 0;
};

/// The messages' bytes over those that the wire could have carried, headers and all.
double share_of_rate(const Ethernet& wire, size_t size_each) {
    const double share = static_cast<double>(wire.time_for(size_each * wire.senders)) /
                         static_cast<double>(Incast(wire, size_each).run());
    testing::Test::RecordProperty(std::to_string(wire.senders) + " at " +
                                      std::to_string(wire.megabits) + " with " +
                                      std::to_string(wire.segment_size),
                                  std::to_string(share));
    return share;
}

TEST(LinkRate, OneSenderGetsNineTenthsOfTheRate) {
    for (const uint64_t megabits : {100, 1'000, 10'000}) {
        for (const size_t segment_size : {Link::segment_size, Link::jumbo_segment_size}) {
            EXPECT_GE(share_of_rate({megabits, 1, segment_size}, 16 * mib), 0.9) << megabits;
        }
    }
}

TEST(LinkRate, TheWindowGrowsWithTheDelay) {
    EXPECT_GE(share_of_rate({.megabits = 10'000, .delay = 200 * microsecond}, 64 * mib), 0.85);
}

TEST(LinkRate, FifteenSendersIntoASmallBufferGetFourFifthsOfTheRate) {
    for (const uint64_t megabits : {100, 1'000, 10'000}) {
        for (const size_t segment_size : {Link::segment_size, Link::jumbo_segment_size}) {
            EXPECT_GE(share_of_rate({megabits, 15, segment_size}, mib), 0.8) << megabits;
        }
    }
}

} // namespace
} // namespace barempi::wire
