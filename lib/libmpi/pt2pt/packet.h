// What one rank's libmpi says to another's. Each packet is one record of a MemoryChannel. Programs
// are linked against this: raise channel::layout_version with any change to it.
#pragma once

#include "libchannel/transfer.h"
#include "libmpi/pt2pt/envelope.h"

namespace barempi::mpi {

enum class PacketKind : uint8_t {
    eager,          ///< The whole message follows.
    rts,            ///< Ready to send: a ReadyToSend follows.
    fin,            ///< A Control: the receiver has read the data of `send`.
    cts,            ///< A Control, clear to send: stream `size` bytes of `send` to `receive`.
    data,           ///< The receiver's request follows, and then the next piece of the stream.
    cancel,         ///< A Control: withdraw the RTS of `send`, unless it has matched.
    cancelled,      ///< A Control: that has been done.
    credit_request, ///< A Control: the next eager message costs `size`, which is not covered.
    credit,         ///< A Credit.
    help,           ///< A Control: copy some of `size` bytes from address `send` to `receive`.
    signature,      ///< A Control, for --check: the next such message has `size` bytes of `send`.
    active_message, ///< Bytes for the receiver's handler follow.
};

/// An envelope, with the packet's kind in the lowest byte of its context.
class PacketHeader {
  public:
    PacketHeader() = default;
    constexpr PacketHeader(PacketKind kind, const Envelope& envelope = {})
        : marked_{envelope.context | static_cast<uint8_t>(kind), envelope.source, envelope.tag} {}

    PacketKind kind() const { return static_cast<PacketKind>(marked_.context); }
    Envelope envelope() const { return {marked_.context >> 8 << 8, marked_.source, marked_.tag}; }
    /// The kind of an eager packet is 0. For any other, this has a context that matches nothing.
    const Envelope& eager_envelope() const { return marked_; }

  private:
    Envelope marked_{};
};

static_assert(sizeof(PacketHeader) == sizeof(channel::PacketStart) &&
              static_cast<int>(PacketKind::rts) == 1);

/// Its `send` is the address of the sender's request.
using ReadyToSend = channel::Offer;

/// Requests are named by their addresses, which only their owner follows.
struct Control {
    PacketHeader header;
    uint64_t send = 0;
    uint64_t receive = 0;
    uint64_t size = 0;
};

/// What a receiver allows its sender (flow_control.h). It may overtake packets that wait for room.
struct Credit {
    PacketHeader header{PacketKind::credit, {}};
    uint64_t window = 0;  ///< So many more bytes may be on their way through the proxies.
    uint64_t eager = 0;   ///< So many more bytes of eager messages may be sent.
    uint64_t refused = 0; ///< The size of a credit request for which there is no memory.
    bool answers_request = false;
    bool throttles = false; ///< Too many messages are unexpected here, so send none eagerly.
};

} // namespace barempi::mpi
