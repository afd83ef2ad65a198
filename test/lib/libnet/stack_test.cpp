#include "libnet/stack.h"

#include <gtest/gtest.h>
#include <random>

namespace barempi::net {
namespace {

using Frame = std::vector<std::byte>;

Frame from_hex(std::string_view hex) {
    Frame frame;
    for (size_t at = 0; at < hex.size(); at += 2) {
        frame.push_back(
            static_cast<std::byte>(std::stoi(std::string(hex.substr(at, 2)), nullptr, 16)));
    }
    return frame;
}

struct Station final : FrameSink {
    Station(uint8_t number, std::optional<IpSettings> settings, uint16_t port = 6660)
        : stack(*this, {2, 0, 0, 0, 0, number}, port, settings, 0x1234) {}

    MutableBytes begin_frame() override { return buffer; }
    void send_frame(size_t size) override {
        sent.emplace_back(buffer.begin(), buffer.begin() + size);
    }

    /// Hands its frames to another, and returns the payloads that come of them.
    std::vector<std::string> pass_to(Station& other) {
        std::vector<std::string> payloads;
        for (const Frame& frame : std::exchange(sent, {})) {
            if (const auto datagram = other.stack.receive(frame, 0)) {
                payloads.emplace_back(as_text(datagram->payload));
            }
        }
        return payloads;
    }

    std::array<std::byte, largest_frame> buffer{};
    std::vector<Frame> sent;
    Stack stack;
};

constexpr IpSettings address(uint32_t last) {
    return {0x0a000000 | last, 0xffffff00, 0x0a0000fe};
}

TEST(Checksum, MatchesTheExampleOfRfc1071) {
    const uint16_t sum = Checksum().add(from_hex("0001f203f4f5f6f7")).finish();
    EXPECT_EQ(*load<Big16>(bytes_of(sum)), static_cast<uint16_t>(~0xddf2));
}

TEST(Stack, HoldsDatagramsUntilArpHasAnswered) {
    Station one(1, address(1));
    Station two(2, address(2));
    one.stack.send({address(2).address, 6660}, text_bytes("odd"), 0);
    one.stack.send({address(2).address, 6660}, text_bytes("even"), 0);
    ASSERT_EQ(one.sent.size(), 1);
    EXPECT_EQ(Frame(one.sent[0].begin(), one.sent[0].begin() + 42),
              from_hex("ffffffffffff02000000000108060001080006040001"
                       "0200000000010a0000010000000000000a000002"));
    one.pass_to(two);
    two.pass_to(one);
    EXPECT_EQ(one.pass_to(two), (std::vector<std::string>{"odd", "even"}));
}

TEST(Stack, AsksForTheGatewayToReachAnotherNetwork) {
    Station one(1, address(1));
    one.stack.send({0xc0000201, 6660}, text_bytes("x"), 0);
    EXPECT_EQ(load<ArpPacket>(one.sent.at(0), sizeof(EthernetHeader))->target_ip,
              address(1).gateway);
}

TEST(Stack, ReachesAGatewayOutsideItsNetmask) {
    IpSettings alone = address(1);
    alone.netmask = UINT32_MAX;
    alone.gateway = address(2).address;
    Station one(1, alone);
    Station gateway(2, address(2));
    one.stack.send({0x08080808, 6660}, text_bytes("text"), 0);
    one.pass_to(gateway);
    gateway.pass_to(one);
    ASSERT_EQ(one.sent.size(), 1);
    EXPECT_EQ(Frame(one.sent[0].begin(), one.sent[0].begin() + 14),
              from_hex("0200000000020200000000010800"));
}

TEST(Stack, AnswersAPing) {
    Station one(1, address(1));
    one.stack.receive(from_hex("0200000000010200000000020800"
                               "4500001e00004000400126dd0a0000020a000001"
                               "0800969a000100026162"),
                      0);
    ASSERT_EQ(one.sent.size(), 1);
    EXPECT_EQ(Frame(one.sent[0].begin(), one.sent[0].begin() + 44),
              from_hex("0200000000020200000000010800"
                       "4500001e00004000400126dd0a0000010a000002"
                       "00009e9a000100026162"));
}

TEST(Stack, DeliversNoDamagedOrCutDatagram) {
    Station one(1, address(1));
    Station two(2, address(2));
    const std::string text(100, 'x');
    one.stack.send({address(2).address, 6660}, text_bytes(text), 0);
    one.pass_to(two);
    two.pass_to(one);
    const Frame good = one.sent.at(0);
    ASSERT_TRUE(two.stack.receive(good, 0));
    for (size_t bit = 8 * sizeof(EthernetHeader); bit < 8 * good.size(); bit++) {
        Frame damaged = good;
        damaged[bit / 8] ^= static_cast<std::byte>(1 << bit % 8);
        ASSERT_FALSE(two.stack.receive(damaged, 0)) << bit;
        ASSERT_FALSE(two.stack.receive(Frame(good.begin(), good.begin() + bit / 8), 0)) << bit;
    }
}

class DhcpTest : public testing::Test {
  protected:
    static constexpr size_t type_offset = sizeof(DhcpHeader) + 2;

    /// An offer (2), ack (5) or nak (6) for 10.0.0.9, with a lease of 100 s.
    static Frame reply(int type, uint32_t transaction = 7) {
        const DhcpHeader header{.operation = 2,
                                .transaction = transaction,
                                .your_address = 0x0a000009,
                                .client_mac = {2}};
        Frame message(bytes_of(header).begin(), bytes_of(header).end());
        const Frame options = from_hex("35010" + std::to_string(type) +
                                       "0036040a000001"
                                       "0104ffff0000"
                                       "03040a0000fe"
                                       "330400000064ff");
        message.insert(message.end(), options.begin(), options.end());
        return message;
    }

    int sent_at(Nanoseconds now) {
        return load<uint8_t>(last = client.poll(now), type_offset).value_or(0);
    }

    void bind() {
        ASSERT_EQ(sent_at(0), 1);
        client.receive(reply(2), 0);
        ASSERT_EQ(sent_at(0), 3);
        client.receive(reply(5), 0);
    }

    DhcpClient client{{2}, 7};
    Frame last;
};

TEST_F(DhcpTest, TakesALeaseAndRenewsItHalfway) {
    bind();
    EXPECT_EQ(client.settings(), (IpSettings{0x0a000009, 0xffff0000, 0x0a0000fe}));
    EXPECT_EQ(client.deadline(), 50 * second);
    EXPECT_EQ(sent_at(50 * second), 3);
    EXPECT_EQ(load<DhcpHeader>(last)->client_address, 0x0a000009);
    client.receive(reply(5), 50 * second);
    EXPECT_EQ(client.deadline(), 100 * second);
}

TEST_F(DhcpTest, StartsOverWhenTheLeaseEndsOrIsRefused) {
    bind();
    EXPECT_EQ(sent_at(100 * second), 1);
    EXPECT_EQ(client.settings(), IpSettings{});
    client.receive(reply(2), 100 * second);
    client.receive(reply(6), 100 * second);
    EXPECT_EQ(sent_at(client.deadline()), 1);
}

TEST_F(DhcpTest, KeepsAskingAndIgnoresWhatIsNotForIt) {
    std::mt19937 random(1);
    for (int attempt = 0; attempt < 300; attempt++) {
        Frame cut = reply(2);
        cut.resize(random() % (type_offset + 1));
        client.receive(cut, 0);
        client.receive(reply(2, 8), 0);
        const Nanoseconds now = client.deadline();
        ASSERT_EQ(sent_at(now), 1);
        ASSERT_LE(client.deadline() - now, 4 * second);
    }
}

} // namespace
} // namespace barempi::net
