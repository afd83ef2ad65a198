#include "server/mpiproxy/peers.h"

namespace barempi::proxy {
namespace {

constexpr Nanoseconds stall_before_relay = second;
constexpr Nanoseconds pause_for_full_card = 50 * microsecond;
constexpr uint64_t piece_size = 64 * kib;
/// What a link may hold of segments that have come out of order, when memory is short.
constexpr size_t early_bytes_if_short = 64 * kib;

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
    if (found == peers_.end()) {
        const size_t beyond_ethernet = network_.largest_payload() - largest_datagram;
        const wire::Link::Limits limits{wire::Link::segment_size + beyond_ethernet, 512, mib};
        found = peers_.emplace(node, Peer{{now, false, limits}}).first;
    }
    return found->second;
}

bool Peers::is_idle() const {
    return std::ranges::all_of(peers_, [](const auto& each) { return each.second.backlog() == 0; });
}

uint64_t Peers::resent_packets() const {
    uint64_t count = 0;
    for (const auto& [node, peer] : peers_) {
        count += peer.link.resent_packets();
    }
    return count;
}

size_t Peers::backlog(uint16_t node) const {
    const auto found = peers_.find(node);
    return found != peers_.end() ? found->second.backlog() : 0;
}

size_t Peers::copied_backlog(uint16_t node) const {
    const auto found = peers_.find(node);
    return found != peers_.end() ? found->second.link.copied_backlog() : 0;
}

void Peers::send(uint16_t node, RecordHeader header, Bytes payload, Nanoseconds now,
                 const wire::Loan& bulk) {
    header.bulk_size = bulk.size;
    peer(node, now).link.send(bytes_of(header), payload, bulk);
}

void Peers::stream(uint16_t node, RecordHeader header, uint64_t number, const wire::Loan& bulk,
                   Nanoseconds now) {
    peer(node, now).streams.insert({{header.from, header.to}, {header, number, bulk}});
}

/// The link gets a piece only when it has almost sent the last, so that little precedes a record.
void Peers::feed(Peer& peer) {
    if (peer.streams.empty() || peer.link.unsent() > wire::Link::jumbo_segment_size) {
        return;
    }
    auto next = peer.streams.upper_bound(peer.last_served);
    next = next == peer.streams.end() ? peer.streams.begin() : next;
    auto& [header, number, rest] = next->second;
    header.bulk_size = std::min(rest.size, piece_size);
    peer.link.send(bytes_of(header), bytes_of(number),
                   {rest.lender, rest.owner, rest.address, header.bulk_size});
    peer.last_served = next->first;
    rest.address += header.bulk_size;
    rest.size -= header.bulk_size;
    if (rest.size == 0) {
        peer.streams.erase(next);
    }
}

void Peers::receive(Bytes datagram, Nanoseconds now, Room room, Receiver& receiver) {
    const auto packet = wire::open_peer_packet(datagram, job_);
    if (!packet || packet->header.to != self_ || packet->header.from == self_ ||
        packet->header.from >= addresses_.size()) {
        return;
    }
    const uint16_t node = packet->header.from;
    const bool relayed = (packet->header.flags & wire::peer_flag::relayed) != 0;
    Peer& from = peer(node, now);
    if ((packet->header.flags & wire::peer_flag::full) != 0) {
        from.link.excuse(now);
        return;
    }
    if (room == Room::none && packet->link_packet.size() > sizeof(wire::Link::Header)) {
        // The packet's acknowledgements are dropped with it, which must not count as a stall.
        from.link.excuse(now);
        wire::PacketBuffer buffer;
        network_.send(relayed ? host_ : addresses_[node],
                      seal(node, buffer, 0,
                           wire::peer_flag::full | (relayed ? wire::peer_flag::relayed : 0)));
        return;
    }
    auto deliver = [&](Bytes bytes) {
        from.reader.feed(
            bytes,
            [&](RecordHeader header, Bytes payload) { receiver.take(node, header, payload, now); },
            [&](Bytes bulk) { receiver.take_bulk(node, bulk, now); });
    };
    from.link.limit_early_bytes(room == Room::plenty ? SIZE_MAX : early_bytes_if_short);
    if (!from.link.receive(packet->link_packet, now, deliver)) {
        return;
    }
    last_traffic_ = now;
    // A node that sends only acknowledgements never sees its link stall. So it learns from these
    // flags that its direct packets are not arriving.
    const bool heard_us = (packet->header.flags & wire::peer_flag::heard_direct) != 0;
    from.relaying = !heard_us && (from.relaying || relayed);
    from.heard_direct = !relayed;
}

/// When the card is full, the link after the one that has filled it goes first next time.
Nanoseconds Peers::transmit(Nanoseconds now) {
    Nanoseconds deadline = never;
    auto next = peers_.lower_bound(first_to_send_);
    for (size_t count = 0; count < peers_.size(); count++, ++next) {
        next = next == peers_.end() ? peers_.begin() : next;
        auto& [node, peer] = *next;
        if (timeout_ != 0 && peer.link.stall(now) > timeout_) {
            throw JobFailure(Reason::unreachable_peer, std::to_string(node));
        }
        if (!transmit(node, peer, now)) {
            first_to_send_ = node + 1;
            return now + pause_for_full_card;
        }
        deadline = std::min(deadline, peer.link.deadline());
    }
    return deadline;
}

/// Returns false if the card is full.
bool Peers::transmit(uint16_t node, Peer& peer, Nanoseconds now) {
    if (peer.link.stall(now) >= stall_before_relay) {
        peer.relaying = true;
        peer.heard_direct = peer.heard_direct && peer.link.silence(now) < stall_before_relay;
    }
    if (peer.relaying) {
        relay(node, peer, now);
        return true;
    }
    auto write = [&](MutableBytes datagram) {
        const size_t size = peer.link.transmit(datagram.subspan(sizeof(wire::PacketHeader)), now);
        const uint8_t flags = peer.heard_direct ? wire::peer_flag::heard_direct : 0;
        return size == 0 ? 0 : seal(node, datagram, size, flags).size();
    };
    for (feed(peer); peer.link.has_packet(now); feed(peer)) {
        last_traffic_ = now;
        if (!network_.send_in_place(addresses_[node], write)) {
            return false;
        }
    }
    return true;
}

/// The receiver takes the first of two copies, so the direct one is sent before the relayed one.
void Peers::relay(uint16_t node, Peer& peer, Nanoseconds now) {
    std::array<std::byte, largest_jumbo_datagram> buffer;
    const MutableBytes packet = std::span(buffer).subspan(sizeof(wire::PacketHeader));
    const uint8_t flags = peer.heard_direct ? wire::peer_flag::heard_direct : 0;
    for (feed(peer); peer.link.has_packet(now); feed(peer)) {
        const size_t size = peer.link.transmit(packet, now);
        last_traffic_ = now;
        if (size > wire::Link::largest_packet) {
            continue; // mpirun takes no jumbo frames, so the link has to find that they are lost.
        }
        if (now >= peer.next_direct_try) {
            network_.send(addresses_[node], seal(node, buffer, size, flags));
            peer.next_direct_try = now + stall_before_relay;
        }
        network_.send(host_, seal(node, buffer, size, flags | wire::peer_flag::relayed));
    }
}

Bytes Peers::seal(uint16_t node, MutableBytes datagram, size_t size, uint8_t flags) const {
    const wire::PacketHeader header{
        .type = wire::PacketType::peer, .flags = flags, .from = self_, .to = node, .id = job_.id};
    return wire::seal_peer_packet(datagram, size, header, job_.token);
}

} // namespace barempi::proxy
