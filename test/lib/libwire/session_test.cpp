// The handshake, the cipher, and messages as bytes.
#include "libwire/handshake.h"
#include "libwire/messages.h"

#include <gtest/gtest.h>

namespace barempi::wire {
namespace {

using Datagram = std::vector<std::byte>;

struct Outbox final : DatagramSender {
    void send(UdpAddress /*to*/, Bytes payload) override {
        sent.emplace_back(payload.begin(), payload.end());
    }
    std::vector<Datagram> sent;
};

class SessionTest : public testing::Test {
  protected:
    void shake_hands(Initiator& with, int rounds = 2) {
        for (int round = 0; round < rounds; round++) {
            with.transmit(to_node, 0);
            if (auto opened = responder.answer(to_node.sent.back(), nullptr, {}, to_host, 0)) {
                session.emplace(std::move(*opened));
            }
            with.receive(to_host.sent.back(), 0);
        }
    }

    const Key key = random_value<Key>();
    Responder responder{key};
    Initiator initiator{key, {}, second};
    std::optional<Session> session;
    Outbox to_node;
    Outbox to_host;
};

TEST_F(SessionTest, MessagesPassButCannotBeReadChangedOrReflected) {
    shake_hands(initiator);
    initiator.session()->link().send(text_bytes("a secret argument"));
    initiator.transmit(to_node, 0);
    const Datagram sealed = to_node.sent.back();
    EXPECT_EQ(as_text(sealed).find("secret"), std::string::npos);
    for (size_t at = 0; at < sealed.size(); at++) {
        Datagram changed = sealed;
        changed[at] ^= std::byte{1};
        ASSERT_FALSE(session->receive(changed, 0));
        ASSERT_FALSE(session->receive(Bytes(sealed).first(at), 0));
    }
    EXPECT_FALSE(initiator.session()->receive(sealed, 0));
    EXPECT_TRUE(session->receive(sealed, 0));
    EXPECT_EQ(as_text(*session->link().next_message()), "a secret argument");
}

TEST_F(SessionTest, ARecordedHandshakeOpensNothing) {
    shake_hands(initiator);
    ASSERT_TRUE(session);
    for (const Datagram& hello : to_node.sent) {
        EXPECT_FALSE(responder.answer(hello, nullptr, {}, to_host, 0));
        EXPECT_FALSE(Responder(key).answer(hello, nullptr, {}, to_host, 0));
    }
}

TEST_F(SessionTest, AnotherKeyIsToldSoButOneComplaintIsNotBelieved) {
    Initiator stranger(random_value<Key>(), {}, second);
    shake_hands(stranger, 1);
    EXPECT_EQ(stranger.trouble(), Initiator::Trouble::none);
    shake_hands(stranger, 20);
    EXPECT_EQ(stranger.trouble(), Initiator::Trouble::wrong_key);
    EXPECT_FALSE(session);
}

TEST_F(SessionTest, ARestartIsToldFromADroppedSessionAndNeitherCanBeForged) {
    shake_hands(initiator);
    auto trouble_after = [&](const Responder& node) {
        node.disown(initiator.id(), {}, to_host);
        initiator.receive(to_host.sent.back(), 0);
        return initiator.trouble();
    };
    EXPECT_EQ(trouble_after(Responder(random_value<Key>())), Initiator::Trouble::none);
    EXPECT_EQ(trouble_after(responder), Initiator::Trouble::session_dropped);
    EXPECT_EQ(trouble_after(Responder(key)), Initiator::Trouble::restarted);
}

TEST_F(SessionTest, ARestartInTheMiddleOfTheHandshakeIsARestart) {
    shake_hands(initiator, 1);
    Responder rebooted(key);
    for (int round = 1; round <= 3; round++) {
        initiator.transmit(to_node, round * second);
        EXPECT_FALSE(rebooted.answer(to_node.sent.back(), nullptr, {}, to_host, 0));
        initiator.receive(to_host.sent.back(), 0);
    }
    EXPECT_EQ(initiator.trouble(), Initiator::Trouble::restarted);
}

TEST(Key, ItsStoredFormIsHexadecimalInEitherCase) {
    const std::string digits = "00112233445566778899aabbccddeeff00112233445566778899AABBCCDDEEFF";
    const auto key = Key::from_text(" " + digits + "\r\n");
    ASSERT_TRUE(key);
    EXPECT_EQ(key->to_text(), "00112233445566778899aabbccddeeff00112233445566778899aabbccddeeff\n");
    EXPECT_FALSE(Key::from_text(digits.substr(2)));
    EXPECT_FALSE(Key::from_text(digits + "00"));
    EXPECT_FALSE(Key::from_text(digits + "x"));
}

TEST(Codec, AMessageComesBackWholeOrNotAtAll) {
    Exec exec;
    exec.nodes = {{1, 2}, {3, 4}};
    exec.ranks = {{5, 1, 0}};
    exec.programs.emplace_back().arguments = {"a", "", "é"};
    const auto bytes = formats::encode(ToNode(exec));
    const auto back = formats::decode<ToNode>(bytes);
    ASSERT_TRUE(back);
    EXPECT_EQ(std::get<Exec>(*back).nodes, exec.nodes);
    EXPECT_EQ(std::get<Exec>(*back).programs.at(0).arguments, exec.programs[0].arguments);
    EXPECT_EQ(formats::encode(*back), bytes);
    for (size_t size = 0; size < bytes.size(); size++) {
        ASSERT_FALSE(formats::decode<ToNode>(
            Datagram(bytes.begin(), bytes.begin() + static_cast<ptrdiff_t>(size))));
    }
}

TEST(Codec, ACountBeyondTheMessageIsRefusedBeforeAnythingIsAllocated) {
    std::vector<std::string> items;
    EXPECT_FALSE(formats::Reader(bytes_of(UINT32_MAX)).read(items));
    EXPECT_EQ(items.capacity(), 0);
}

} // namespace
} // namespace barempi::wire
