// The datagrams of FreeNOS's protocol. docs/protocols.md describes it, and what its client needs.
#pragma once

#include "libbase/udp_address.h"

namespace barempi::proxy::classic {

enum class Operation : uint8_t { send, recv, exec, terminate };

constexpr uint8_t success = 0;
constexpr uint8_t io_error = 35;

/// The client leaves stale bytes in the fields that an operation does not use.
struct Header {
    Operation operation;
    uint8_t result;
    uint16_t rank;
    uint16_t core;
    uint16_t datatype; ///< In `exec`, the size of the world.
    uint32_t count;
};

static_assert(sizeof(Header) == 12);
constexpr size_t largest_payload = 1448 - sizeof(Header);

struct Packet {
    Header header;
    Bytes payload;
};

inline std::optional<Packet> parse(Bytes datagram) {
    const auto header = take<Header>(datagram);
    if (!header || header->operation > Operation::terminate || datagram.size() > largest_payload) {
        return std::nullopt;
    }
    return Packet{*header, datagram};
}

/// Returns the size of an element, or 0 for a datatype that FreeNOS refuses too.
constexpr size_t element_size(uint16_t datatype) {
    constexpr uint16_t mpi_int = 3;
    constexpr uint16_t mpi_unsigned_char = 4;
    return datatype == mpi_int ? 4 : datatype == mpi_unsigned_char ? 1 : 0;
}

inline void answer(DatagramSender& network, UdpAddress to, const Header& request, uint8_t result) {
    network.send(to, bytes_of(Header{request.operation, result, request.rank, request.core, 0, 0}));
}

/// The client ignores the result of a `recv`, but fails the call on a reply of another operation.
/// Any reply to a `send` would fail its next call instead.
inline void refuse(DatagramSender& network, UdpAddress to, Header request) {
    if (request.operation == Operation::recv) {
        request.operation = Operation::terminate;
    }
    if (request.operation != Operation::send) {
        answer(network, to, request, io_error);
    }
}

} // namespace barempi::proxy::classic
