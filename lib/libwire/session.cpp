#include "libwire/session.h"

#include "libwire/sodium.h"

namespace barempi::wire {
namespace {

/// The header and the link's packet number travel in the clear, and are authenticated.
constexpr size_t clear_size = sizeof(PacketHeader) + sizeof(uint64_t);
constexpr size_t tag_size = crypto_aead_chacha20poly1305_ABYTES;

static_assert(crypto_aead_chacha20poly1305_NPUBBYTES == sizeof(uint64_t));
static_assert(sizeof(PacketHeader) + Link::largest_packet + tag_size == largest_datagram);

} // namespace

bool Session::receive(Bytes datagram, Nanoseconds now) {
    if (datagram.size() < clear_size + tag_size || datagram.size() > largest_datagram) {
        return false;
    }
    const Bytes number = datagram.subspan(sizeof(PacketHeader), sizeof(uint64_t));
    const Bytes sealed = datagram.subspan(clear_size);
    std::array<std::byte, Link::largest_packet> packet;
    return crypto_aead_chacha20poly1305_decrypt(
               raw(put(packet, number)), nullptr, nullptr, raw(sealed), sealed.size(),
               raw(datagram), clear_size, raw(number), keys_.receiving.bytes.data()) == 0 &&
           link_.receive(std::span(packet).first(number.size() + sealed.size() - tag_size), now);
}

Nanoseconds Session::transmit(DatagramSender& network, Nanoseconds now) {
    PacketBuffer buffer;
    const MutableBytes datagram(buffer);
    const MutableBytes packet =
        put(datagram, bytes_of(PacketHeader{.type = PacketType::sealed, .id = id_}));
    while (const size_t size = link_.transmit(packet, now)) {
        const MutableBytes secret = packet.first(size).subspan(sizeof(uint64_t));
        crypto_aead_chacha20poly1305_encrypt(raw(secret), nullptr, raw(secret), secret.size(),
                                             raw(datagram), clear_size, nullptr, raw(packet),
                                             keys_.sending.bytes.data());
        network.send(peer_, datagram.first(sizeof(PacketHeader) + size + tag_size));
    }
    return link_.deadline();
}

} // namespace barempi::wire
