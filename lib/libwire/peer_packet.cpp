#include "libwire/peer_packet.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace barempi::wire {

[[gnu::flatten]] Bytes seal_peer_packet(MutableBytes buffer, size_t size,
                                        const PacketHeader& header, uint64_t token) {
    const MutableBytes rest = put(buffer, bytes_of(header)).subspan(size);
    const size_t covered = sizeof header + size;
    put(rest, bytes_of(uint64_t{XXH64(buffer.data(), covered, token)}));
    return buffer.first(covered + sizeof(uint64_t));
}

[[gnu::flatten]] std::optional<PeerPacket> open_peer_packet(Bytes datagram,
                                                            const JobIdentity& job) {
    if (datagram.size() < sizeof(PacketHeader) + sizeof(uint64_t)) {
        return std::nullopt;
    }
    Bytes covered = datagram.first(datagram.size() - sizeof(uint64_t));
    const auto header = *load<PacketHeader>(covered);
    if (header.type != PacketType::peer || header.id != job.id ||
        load<uint64_t>(datagram, covered.size()) !=
            XXH64(covered.data(), covered.size(), job.token)) {
        return std::nullopt;
    }
    return PeerPacket{header, covered.subspan(sizeof header)};
}

} // namespace barempi::wire
