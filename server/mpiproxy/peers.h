// This node's links to the other nodes of its job. Each is made when it is first used.
//
// Packets go straight to the other node. If a link stalls they go by way of mpirun, which every
// node can reach, and now and then one tries the straight way again.
#pragma once

#include "libchannel/block.h"
#include "libwire/link.h"
#include "libwire/messages.h"

#include <functional>

namespace barempi::proxy {

class Peers {
  public:
    /// The header of an MPI record on a link. What the sending rank wrote follows it.
    struct Addresses {
        formats::ProcessId from;
        formats::ProcessId to;
        channel::Routing::Kind kind;
    };

    using Deliver = std::function<void(Addresses, Bytes)>;

    Peers(const wire::Exec& exec, UdpAddress host, DatagramSender& network);

    size_t node_count() const { return addresses_.size(); }
    /// Whether the other nodes have acknowledged all that was sent to them.
    bool is_idle() const;
    Nanoseconds last_traffic() const { return last_traffic_; }
    /// How many bytes the link to a node has yet to get across.
    size_t backlog(uint16_t node) const;
    void send(uint16_t node, Addresses addresses, Bytes payload, Nanoseconds now);
    /// Takes a datagram from another node. With `is_full` it refuses any data, and the other node
    /// tries again for as long as it takes.
    void receive(Bytes datagram, Nanoseconds now, bool is_full, const Deliver& deliver);
    /// Sends all that is due, and returns when to call again. Throws JobFailure for a dead link.
    Nanoseconds transmit(Nanoseconds now);

  private:
    struct Peer {
        wire::Link link;
        bool relaying = false;
        bool heard_direct = false;
        Nanoseconds next_direct_try = 0;
    };

    Peer& peer(uint16_t node, Nanoseconds now);
    void transmit(uint16_t node, Peer& peer, Nanoseconds now);
    void send_packet(uint16_t node, wire::PacketBuffer& buffer, size_t size, uint8_t flags);

    wire::JobIdentity job_;
    uint16_t self_;
    Nanoseconds timeout_;
    UdpAddress host_;
    std::vector<UdpAddress> addresses_;
    DatagramSender& network_;
    std::map<uint16_t, Peer> peers_;
    Nanoseconds last_traffic_ = 0;
};

} // namespace barempi::proxy
