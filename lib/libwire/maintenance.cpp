#include "libwire/maintenance.h"

#include "libwire/sodium.h"

#include <algorithm>

namespace barempi::wire::maintenance {
namespace {

using Tag = std::array<unsigned char, 16>;

Tag tag_for(const Key& key, Bytes message) {
    Tag tag{};
    crypto_generichash_blake2b(tag.data(), tag.size(), raw(message), message.size(),
                               key.bytes.data(), key.bytes.size());
    return tag;
}

} // namespace

Name to_name(std::string_view text) {
    Name name{};
    std::ranges::copy(text.substr(0, name.size()), name.begin());
    return name;
}

bool is_maintenance(Bytes datagram) {
    return load<std::array<uint8_t, 2>>(datagram) == std::array{PacketHeader::our_magic, version};
}

void send(const Key& key, Bytes head, Bytes data, UdpAddress to, DatagramSender& network) {
    PacketBuffer buffer;
    const size_t size = head.size() + data.size();
    const MutableBytes rest = put(put(buffer, head), data);
    put(rest, bytes_of(tag_for(key, std::span(buffer).first(size))));
    network.send(to, std::span(buffer).first(size + sizeof(Tag)));
}

std::optional<Bytes> open(const Key& key, Bytes datagram) {
    if (!is_maintenance(datagram) || datagram.size() < sizeof(PacketHeader) + sizeof(Tag)) {
        return std::nullopt;
    }
    const Bytes message = datagram.first(datagram.size() - sizeof(Tag));
    const bool is_right =
        crypto_verify_16(tag_for(key, message).data(), raw(datagram.last(sizeof(Tag)))) == 0;
    return is_right ? std::optional(message) : std::nullopt;
}

} // namespace barempi::wire::maintenance
