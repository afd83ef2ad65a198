#include "libwire/link.h"

#include <gtest/gtest.h>
#include <random>

namespace barempi::wire {
namespace {

using Packet = std::vector<std::byte>;

std::vector<Packet> packets_due(Link& link, Nanoseconds now) {
    std::vector<Packet> packets;
    Packet buffer(Link::largest_packet);
    while (const size_t size = link.transmit(buffer, now)) {
        packets.emplace_back(buffer.begin(), buffer.begin() + static_cast<ptrdiff_t>(size));
    }
    return packets;
}

std::string message_for(size_t number) {
    return std::string(number * 7919 % 5'000, static_cast<char>(number));
}

/// What an IP packet adds to a link packet: the headers of IP, UDP and ours, and the cipher's tag.
constexpr size_t wrapping = 20 + 8 + 16 + 16;

struct Traffic {
    size_t packets = 0;
    size_t too_long = 0;
    size_t longest = 0; ///< The longest IP packet that carried a segment and fitted.
};

/// The path's MTU, given how many packets have been sent.
using Mtu = std::function<size_t(size_t)>;

/// Both ends send `count` messages over a bad wire.
Traffic exchange(
    unsigned seed, unsigned loss_percent, size_t count,
    const Mtu& mtu = [](size_t) { return 1500; }) {
    std::mt19937 random(seed);
    std::array links{Link(0, false), Link(0, false)};
    std::array<size_t, 2> received{};
    std::multimap<Nanoseconds, std::pair<size_t, Packet>> wire;
    Traffic traffic;
    for (size_t number = 0; number < 2 * count; number++) {
        links[number % 2].send(text_bytes(message_for(number / 2)));
    }
    for (Nanoseconds now = 0; now < 100 * second;) {
        for (size_t side = 0; side < 2; side++) {
            for (const Packet& packet : packets_due(links[side], now)) {
                if (packet.size() + wrapping > mtu(traffic.packets++)) {
                    traffic.too_long++;
                    continue;
                }
                if (load<Link::Header>(packet)->offset != Link::Header::padding) {
                    traffic.longest = std::max(traffic.longest, packet.size() + wrapping);
                }
                for (int copy = random() % 100 < loss_percent ? 2 : 1;
                     copy > 0 && random() % 100 >= loss_percent; copy--) {
                    const Nanoseconds jitter =
                        random() % 100 < loss_percent ? random() % (5 * millisecond) : 0;
                    wire.insert({now + 200 * microsecond + jitter, {1 - side, packet}});
                }
            }
        }
        now = std::min(
            {links[0].deadline(), links[1].deadline(), wire.empty() ? never : wire.begin()->first});
        for (; !wire.empty() && wire.begin()->first <= now; wire.erase(wire.begin())) {
            const auto& [side, packet] = wire.begin()->second;
            links[side].receive(packet, now);
            while (const auto message = links[side].next_message()) {
                EXPECT_EQ(as_text(*message), message_for(received[side]++));
            }
        }
    }
    EXPECT_EQ(received, (std::array{count, count})) << "seed " << seed;
    EXPECT_EQ(links[0].backlog() + links[1].backlog(), 0);
    return traffic;
}

TEST(Link, DeliversOnceAndInOrderThroughLossRepetitionAndReordering) {
    for (unsigned seed = 0; seed < 20; seed++) {
        exchange(seed, 2 * seed, 100);
    }
}

TEST(Link, SendsAgainLittleMoreThanWasLost) {
    const size_t perfect = exchange(1, 0, 500).packets;
    EXPECT_LT(perfect, 2 * 500 * 2'500 / Link::segment_size * 11 / 10);
    EXPECT_LT(exchange(1, 5, 500).packets, perfect * 3 / 2);
}

TEST(Link, FindsThePathsMtuAndLosesOnlyAFewProbesToIt) {
    for (size_t mtu : {1280, 1281, 1350, 1420, 1492, 1499, 1500, 9000}) {
        const Traffic traffic = exchange(1, 0, 1'500, [&](size_t) { return mtu; });
        EXPECT_GE(traffic.longest, mtu < 1500 ? mtu - 8 : 1500) << mtu;
        EXPECT_LE(traffic.too_long, mtu < 1500 ? 2 * 18 : 0) << mtu;
    }
}

TEST(Link, OutlivesAnMtuThatKeepsChangingOnABadWire) {
    for (unsigned seed = 0; seed < 30; seed++) {
        const Traffic traffic = exchange(seed, seed, 300, [&](size_t packets) {
            return std::array{1500, 1280, 1500, 1400, 1300}[packets / (200 + 7 * seed) % 5];
        });
        EXPECT_GT(traffic.too_long, 0);
    }
}

TEST(Link, ABusyReceiverIsNotTakenForAShorterMtu) {
    Link sender(0, false);
    Link receiver(0, false);
    auto deliver = [](const std::vector<Packet>& packets, Link& to, Nanoseconds now) {
        std::ranges::for_each(packets, [&](const Packet& each) { to.receive(each, now); });
    };
    for (Nanoseconds start : {0 * second, 10 * second}) {
        sender.send(Packet(10'000));
        std::vector<Packet> waiting;
        for (Nanoseconds now = start; now < start + 5 * second; now = sender.deadline()) {
            std::ranges::move(packets_due(sender, now), std::back_inserter(waiting));
        }
        deliver(waiting, receiver, start + 6 * second);
        deliver(packets_due(receiver, start + 6 * second), sender, start + 6 * second);
    }
    sender.send(Packet(2 * Link::segment_size - sizeof(uint32_t)));
    EXPECT_EQ(packets_due(sender, 20 * second).size(), 2);
}

TEST(Link, AcknowledgesARunOfSegmentsOnceButAGapAtOnce) {
    Link sender(0, false);
    Link receiver(0, false);
    sender.send(Packet(100'000));
    const auto packets = packets_due(sender, 0);
    for (size_t index = 0; index < 17; index++) {
        receiver.receive(packets.at(index), 0);
        EXPECT_EQ(packets_due(receiver, 0).size(), index == 15 ? 1 : 0) << index;
    }
    EXPECT_LE(receiver.deadline(), millisecond);
    receiver.receive(packets.at(18), 0);
    EXPECT_EQ(packets_due(receiver, 0).size(), 1);
}

TEST(Link, ARepeatedPacketIsNotEvenASignOfLife) {
    Link sender(0, true);
    Link receiver(0, true);
    sender.send(text_bytes("once"));
    const Packet packet = packets_due(sender, 0).at(0);
    EXPECT_TRUE(receiver.receive(packet, second));
    EXPECT_FALSE(receiver.receive(packet, 9 * second));
    EXPECT_EQ(receiver.silence(10 * second), 9 * second);
    EXPECT_TRUE(receiver.next_message());
    EXPECT_FALSE(receiver.next_message());
}

TEST(Link, IntoSilenceItSendsOneProbeAtATimeEverMoreSlowly) {
    Link link(0, false);
    link.send(Packet(200'000));
    EXPECT_LE(packets_due(link, 0).size(), Link::window);
    size_t probes = 0;
    for (Nanoseconds now = link.deadline(); now < 20 * second; now = link.deadline()) {
        ASSERT_EQ(packets_due(link, now).size(), 1);
        probes++;
    }
    EXPECT_TRUE(probes > 30 && probes < 50) << probes;
    EXPECT_EQ(link.stall(20 * second), 20 * second);
}

TEST(Link, AnOutageDoesNotSlowTheRecoveryFromLaterLosses) {
    Link sender(0, false);
    Link receiver(0, false);
    sender.send(text_bytes("before"));
    receiver.receive(packets_due(sender, 0).at(0), 0);
    sender.receive(packets_due(receiver, 20 * second).at(0), 20 * second);
    sender.send(text_bytes("after"));
    EXPECT_EQ(packets_due(sender, 20 * second).size(), 1);
    EXPECT_LT(sender.deadline() - 20 * second, 100 * millisecond);
}

TEST(Link, AnIdleLinkSendsHeartbeatsOnlyIfAskedTo) {
    Link beating(0, true);
    EXPECT_EQ(packets_due(beating, beating.deadline()).size(), 1);
    EXPECT_EQ(beating.deadline(), 2 * Link::heartbeat);
    EXPECT_EQ(Link(0, false).deadline(), never);
}

TEST(Link, RefusesWhatLiesBeyondItsLimits) {
    auto packet = [](Link::Header header, uint32_t announced) {
        Packet bytes(sizeof header + sizeof announced);
        put(put(bytes, bytes_of(header)), bytes_of(announced));
        return bytes;
    };
    Link link(0, false);
    EXPECT_FALSE(link.receive(packet({1, Link::window * Link::segment_size, 0, 0, 0}, 0), 0))
        << "beyond the window";
    EXPECT_FALSE(link.receive(packet({1, 0, 1, 0, 0}, 0), 0)) << "acknowledges what was never sent";
    EXPECT_TRUE(link.receive(packet({1, 0, 0, 0, 0}, Link::largest_message + 1), 0));
    EXPECT_FALSE(link.next_message());
    EXPECT_TRUE(link.broken());
}

} // namespace
} // namespace barempi::wire
