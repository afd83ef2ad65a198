// A link between mpirun and a node, with each packet encrypted and authenticated.
#pragma once

#include "libwire/key.h"
#include "libwire/link.h"
#include "libwire/packet.h"

namespace barempi::wire {

using Nonce = std::array<unsigned char, 16>;

/// These keys are fresh for each session and direction, so a packet's number can be its nonce.
struct SessionKeys {
    Key sending;
    Key receiving;
    Nonce node_nonce; ///< The node's nonce from which the keys were derived.
};

class Session {
  public:
    Session(uint64_t id, const SessionKeys& keys, UdpAddress peer, Nanoseconds now)
        : id_(id), keys_(keys), peer_(peer), link_(now, true) {}

    uint64_t id() const { return id_; }
    UdpAddress peer() const { return peer_; }
    const Nonce& node_nonce() const { return keys_.node_nonce; }
    Link& link() { return link_; }
    const Link& link() const { return link_; }

    /// Takes a `sealed` datagram. Returns false, having changed nothing, unless it is authentic and
    /// new.
    bool receive(Bytes datagram, Nanoseconds now);
    /// Sends all that is due, and returns when to call again.
    Nanoseconds transmit(DatagramSender& network, Nanoseconds now);

  private:
    uint64_t id_;
    SessionKeys keys_;
    UdpAddress peer_;
    Link link_;
};

} // namespace barempi::wire
