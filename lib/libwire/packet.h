// What every datagram of our protocol starts with. docs/protocols.md has the whole picture.
#pragma once

#include "libbase/udp_address.h"

#include <array>

namespace barempi::wire {

constexpr uint16_t default_port = 6660;
/// It has a file of its own, so that a test can make another release by changing one byte.
extern const uint8_t protocol_version;

enum class PacketType : uint8_t {
    /// Answers a packet of any other protocol version. It is a bare header, which has this side's
    /// version.
    other_version,
    hello,
    challenge,
    accept,
    wrong_key,
    no_session,
    sealed, ///< A link packet between mpirun and a node.
    peer,   ///< A link packet between two nodes.
};

/// This header is the same in every version of the protocol.
struct PacketHeader {
    /// A datagram of the classic protocol starts with 0 to 3.
    static constexpr uint8_t our_magic = 0xba;

    uint8_t magic = our_magic;
    uint8_t version = protocol_version;
    PacketType type;
    uint8_t flags = 0;
    uint16_t from = 0; ///< Between nodes, `from` and `to` are their numbers in the job.
    uint16_t to = 0;
    uint64_t id; ///< The id of the session, or between nodes that of the job.
};

static_assert(sizeof(PacketHeader) == 16);

using PacketBuffer = std::array<std::byte, largest_datagram>;

} // namespace barempi::wire
