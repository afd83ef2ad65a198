// Link packets between two nodes of a job. They are not encrypted. A checksum seeded with the job's
// secret token keeps out damaged packets and those of any other job.
#pragma once

#include "libwire/packet.h"

namespace barempi::wire {

struct JobIdentity {
    uint64_t id = 0;
    uint64_t token = 0;
};

/// Flags of such a packet.
namespace peer_flag {
constexpr uint8_t relayed = 1;      ///< It was sent by way of mpirun.
constexpr uint8_t heard_direct = 2; ///< The last packet from its receiver came straight.
/// The packet is empty. It says that its sender is alive, but has dropped a packet for lack of
/// memory.
constexpr uint8_t full = 4;
} // namespace peer_flag

struct PeerPacket {
    PacketHeader header;
    Bytes link_packet;
};

/// Completes a datagram whose link packet of `size` bytes lies behind room for the header.
Bytes seal_peer_packet(MutableBytes buffer, size_t size, const PacketHeader& header,
                       uint64_t token);
std::optional<PeerPacket> open_peer_packet(Bytes datagram, const JobIdentity& job);

} // namespace barempi::wire
