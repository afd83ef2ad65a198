#include "server/mpiproxy/peers.h"

#include "server/mpiproxy/failure.h"

namespace barempi::proxy {
namespace {

constexpr Nanoseconds stall_before_relay = second;

} // namespace

Peers::Peers(const wire::Exec& exec, UdpAddress host, DatagramSender& network)
    : job_(exec.job()), self_(exec.node), timeout_(exec.link_timeout), host_(host),
      addresses_(exec.nodes), network_(network) {
    // A loopback address means mpirun's host, which this node reaches at the address that mpirun's
    // packets come from.
    for (UdpAddress& address : addresses_) {
        if (address.is_loopback() && !host.is_loopback()) {
            address.ip = host.ip;
        }
    }
}

Peers::Peer& Peers::peer(uint16_t node, Nanoseconds now) {
    auto found = peers_.find(node);
    return found != peers_.end() ? found->second
                                 : peers_.emplace(node, Peer{{now, false}}).first->second;
}

bool Peers::is_idle() const {
    return std::ranges::all_of(peers_,
                               [](const auto& each) { return each.second.link.backlog() == 0; });
}

size_t Peers::backlog(uint16_t node) const {
    const auto found = peers_.find(node);
    return found != peers_.end() ? found->second.link.backlog() : 0;
}

void Peers::send(uint16_t node, Addresses addresses, Bytes payload, Nanoseconds now) {
    peer(node, now).link.send(bytes_of(addresses), payload);
}

void Peers::receive(Bytes datagram, Nanoseconds now, bool is_full, const Deliver& deliver) {
    const auto packet = wire::open_peer_packet(datagram, job_);
    if (!packet || packet->header.to != self_ || packet->header.from == self_ ||
        packet->header.from >= addresses_.size()) {
        return;
    }
    Peer& from = peer(packet->header.from, now);
    if ((packet->header.flags & wire::peer_flag::full) != 0) {
        from.link.excuse(now);
        return;
    }
    if (is_full && packet->link_packet.size() > sizeof(wire::Link::Header)) {
        // The packet's acknowledgements are dropped with it, which must not count as a stall.
        from.link.excuse(now);
        wire::PacketBuffer buffer;
        send_packet(packet->header.from, buffer, 0,
                    wire::peer_flag::full | (packet->header.flags & wire::peer_flag::relayed));
        return;
    }
    if (!from.link.receive(packet->link_packet, now)) {
        return;
    }
    last_traffic_ = now;
    // A node that sends only acknowledgements never sees its link stall. So it learns from these
    // flags that its direct packets are not arriving.
    const bool relayed = (packet->header.flags & wire::peer_flag::relayed) != 0;
    const bool heard_us = (packet->header.flags & wire::peer_flag::heard_direct) != 0;
    from.relaying = !heard_us && (from.relaying || relayed);
    from.heard_direct = !relayed;

    while (auto message = from.link.next_message()) {
        if (const auto addresses = take<Addresses>(*message)) {
            deliver(*addresses, *message);
        }
    }
}

Nanoseconds Peers::transmit(Nanoseconds now) {
    Nanoseconds deadline = never;
    for (auto& [node, peer] : peers_) {
        if (peer.link.broken() || (timeout_ != 0 && peer.link.stall(now) > timeout_)) {
            throw JobFailure(Reason::unreachable_peer, std::to_string(node));
        }
        transmit(node, peer, now);
        deadline = std::min(deadline, peer.link.deadline());
    }
    return deadline;
}

void Peers::transmit(uint16_t node, Peer& peer, Nanoseconds now) {
    if (peer.link.stall(now) >= stall_before_relay) {
        peer.relaying = true;
        peer.heard_direct = peer.heard_direct && peer.link.silence(now) < stall_before_relay;
    }
    wire::PacketBuffer buffer;
    const MutableBytes packet = std::span(buffer).subspan(sizeof(wire::PacketHeader));
    while (const size_t size = peer.link.transmit(packet, now)) {
        const uint8_t flags = peer.heard_direct ? wire::peer_flag::heard_direct : 0;
        last_traffic_ = now;
        // The receiver takes the first of two copies, so the direct one is sent before the relayed
        // one.
        if (!peer.relaying || now >= peer.next_direct_try) {
            send_packet(node, buffer, size, flags);
            peer.next_direct_try = now + stall_before_relay;
        }
        if (peer.relaying) {
            send_packet(node, buffer, size, flags | wire::peer_flag::relayed);
        }
    }
}

void Peers::send_packet(uint16_t node, wire::PacketBuffer& buffer, size_t size, uint8_t flags) {
    const wire::PacketHeader header{
        .type = wire::PacketType::peer, .flags = flags, .from = self_, .to = node, .id = job_.id};
    network_.send((flags & wire::peer_flag::relayed) != 0 ? host_ : addresses_[node],
                  wire::seal_peer_packet(buffer, size, header, job_.token));
}

} // namespace barempi::proxy
