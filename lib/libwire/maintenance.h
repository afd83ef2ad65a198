// The exchange that updates or reboots a node. THIS FORMAT IS FROZEN: it must work between any two
// releases, whatever their link protocols. docs/protocols.md describes it, and a test holds its
// bytes.
#pragma once

#include "libwire/key.h"
#include "libwire/packet.h"

namespace barempi::wire::maintenance {

constexpr uint8_t version = 0;
constexpr size_t piece_size = 1024;
constexpr uint64_t largest_release = 256 * mib;

using Ticket = std::array<unsigned char, 16>;
using Name = std::array<char, 16>; ///< Padded with NUL.

enum class Kind : uint8_t { ask = 1, piece, commit, reboot, forced_reboot, reply = 0x80 };

enum class Verdict : uint32_t {
    fine,
    restarting,
    stale_ticket, ///< The request may be made again with the ticket of this reply.
    busy,
    other_board,
    damaged,
    no_memory,
    interrupted, ///< Another release is being sent.
};

/// Its datagram is this, then the data of a piece, and then a tag.
struct Request {
    uint8_t magic = PacketHeader::our_magic;
    uint8_t version = maintenance::version;
    Kind kind{};
    std::array<uint8_t, 5> zeros{};
    uint64_t id = 0; ///< The reply has it too.
    Ticket ticket{};
    Name board{};
    ContentHash hash{}; ///< Of the release, which is its flat kernel and then its boot archive.
    uint32_t kernel_size = 0;
    uint32_t archive_size = 0;
    uint64_t offset = 0; ///< Of the piece in the release.
};

/// Its datagram is this and a tag.
struct Reply {
    enum Flag : uint32_t { is_updated = 1, is_crowded = 2, has_crowded_card = 4 };

    uint8_t magic = PacketHeader::our_magic;
    uint8_t version = maintenance::version;
    Kind kind = Kind::reply;
    std::array<uint8_t, 5> zeros{};
    uint64_t id = 0;
    Ticket ticket{};
    Name board{};
    Name release{};
    uint64_t boot_id = 0;
    Verdict verdict{};
    uint32_t received = 0; ///< How much it has of the release that the request names.
    uint32_t cores = 0;
    uint32_t flags = 0;
};

static_assert(sizeof(Request) == 96 && sizeof(Reply) == 88);

Name to_name(std::string_view text);
bool is_maintenance(Bytes datagram);
void send(const Key& key, Bytes head, Bytes data, UdpAddress to, DatagramSender& network);
/// Returns the datagram without its tag, or nothing if that is wrong.
std::optional<Bytes> open(const Key& key, Bytes datagram);

} // namespace barempi::wire::maintenance
