#include "libnet/stack.h"

#include <algorithm>

namespace barempi::net {
namespace {

constexpr Nanoseconds arp_retry = 100 * millisecond;
constexpr Nanoseconds arp_refresh = 30 * second;

} // namespace

Stack::Stack(FrameSink& sink, Mac mac, uint16_t port, std::optional<IpSettings> fixed,
             uint32_t random)
    : sink_(sink), mac_(mac), port_(port), fixed_(fixed.value_or(IpSettings{})) {
    if (!fixed) {
        dhcp_.emplace(mac, random);
    }
}

[[gnu::flatten]] std::optional<Datagram> Stack::receive(Bytes frame, Nanoseconds now) {
    auto ethernet = take<EthernetHeader>(frame);
    if (!ethernet || (ethernet->destination != mac_ && ethernet->destination != broadcast_mac)) {
        return std::nullopt;
    }
    if (ethernet->type == EthernetHeader::ipv4) {
        return receive_ip(frame, ethernet->source, now);
    }
    if (ethernet->type == EthernetHeader::arp) {
        receive_arp(frame, now);
    }
    return std::nullopt;
}

void Stack::receive_arp(Bytes packet, Nanoseconds now) {
    auto arp = load<ArpPacket>(packet);
    if (!arp || arp->kind != ArpPacket::ipv4_over_ethernet || settings().address == 0) {
        return;
    }
    const bool for_us = arp->target_ip == settings().address;
    if (for_us && arp->operation == ArpPacket::request) {
        send_arp(ArpPacket::reply, arp->sender_mac, arp->sender_ip);
    }
    if (for_us || neighbour(arp->sender_ip).ip == arp->sender_ip) {
        learn(arp->sender_ip, arp->sender_mac, now);
    }
}

std::optional<Datagram> Stack::receive_ip(Bytes packet, Mac sender, Nanoseconds now) {
    constexpr uint16_t more_fragments_or_offset = 0x3fff;
    auto ip = load<IpHeader>(packet);
    if (!ip || ip->version_and_words >> 4 != 4 || (ip->fragment & more_fragments_or_offset) != 0) {
        return std::nullopt;
    }
    const size_t header_size = (ip->version_and_words & 0xfU) * sizeof(uint32_t);
    if (header_size < sizeof(IpHeader) || ip->length < header_size || ip->length > packet.size() ||
        Checksum().add(packet.first(header_size)).finish() != 0) {
        return std::nullopt;
    }
    const Bytes payload = packet.subspan(header_size, ip->length - header_size);
    const bool unicast = ip->destination == settings().address && settings().address != 0;
    if (unicast) {
        learn(ip->source, sender, now);
    }
    if (ip->protocol == IpHeader::icmp && unicast) {
        answer_ping(ip->source, sender, payload);
    }
    return ip->protocol == IpHeader::udp ? receive_udp(*ip, payload, now) : std::nullopt;
}

std::optional<Datagram> Stack::receive_udp(const IpHeader& ip, Bytes packet, Nanoseconds now) {
    auto udp = load<UdpHeader>(packet);
    if (!udp || udp->length < sizeof(UdpHeader) || udp->length > packet.size()) {
        return std::nullopt;
    }
    packet = packet.first(udp->length);
    if (udp->checksum != 0 &&
        udp_checksum(ip.source, ip.destination, udp->length).add(packet).finish() != 0) {
        return std::nullopt;
    }
    const Bytes payload = packet.subspan(sizeof(UdpHeader));
    if (dhcp_ && udp->destination_port == DhcpClient::client_port) {
        dhcp_->receive(payload, now);
        return std::nullopt;
    }
    const IpSettings& own = settings();
    const bool for_us = ip.destination == own.address || ip.destination == broadcast_ip ||
                        ip.destination == (own.address | ~own.netmask);
    if (own.address == 0 || !for_us || udp->destination_port != port_) {
        return std::nullopt;
    }
    return Datagram{{ip.source, udp->source_port}, payload};
}

void Stack::answer_ping(uint32_t source, Mac sender, Bytes packet) {
    const bool intact = Checksum().add(packet).finish() == 0;
    auto request = take<IcmpHeader>(packet);
    if (intact && request && request->type == IcmpHeader::echo_request) {
        IcmpHeader reply{IcmpHeader::echo_reply, 0, 0};
        reply.checksum = Checksum().add(bytes_of(reply)).add(packet).finish();
        send_ip(sender, source, IpHeader::icmp, bytes_of(reply), packet);
    }
}

bool Stack::is_local(uint32_t ip) const {
    // Some clouds lease an address with a netmask that leaves the gateway out.
    return ip != 0 &&
           (((ip ^ settings().address) & settings().netmask) == 0 || ip == settings().gateway);
}

void Stack::learn(uint32_t ip, Mac mac, Nanoseconds now) {
    if (!is_local(ip)) {
        return;
    }
    neighbour(ip) = {ip, mac, now + arp_refresh};
    for (size_t age = 0; age < held_.size(); age++) {
        if (Held& held = held_[(next_held_ + age) % held_.size()]; held.next_hop == ip) {
            send_udp(mac, port_, held.to, std::span(held.payload).first(held.size));
            held.next_hop = 0;
        }
    }
}

/// It is 0 if there is no way there.
uint32_t Stack::next_hop_to(uint32_t ip) const {
    return settings().address == 0 ? 0 : is_local(ip) ? ip : settings().gateway;
}

std::optional<Mac> Stack::look_up(uint32_t next_hop, Nanoseconds now) {
    Neighbour& entry = neighbour(next_hop);
    if (entry.ip != next_hop) {
        entry = {next_hop, std::nullopt, 0};
    }
    if (now >= entry.next_request) {
        entry.next_request = now + arp_retry;
        send_arp(ArpPacket::request, broadcast_mac, next_hop);
    }
    return entry.mac;
}

[[gnu::flatten]] bool Stack::send_in_place(UdpAddress to, size_t most,
                                           FunctionRef<size_t(MutableBytes)> write,
                                           Nanoseconds now) {
    constexpr size_t headers = sizeof(EthernetHeader) + sizeof(IpHeader) + sizeof(UdpHeader);
    const uint32_t next_hop = next_hop_to(to.ip);
    const auto mac = next_hop != 0 ? look_up(next_hop, now) : std::nullopt;
    const MutableBytes frame = mac ? sink_.begin_frame() : MutableBytes{};
    if (frame.empty()) {
        return false;
    }
    if (const size_t size = write(frame.subspan(headers, most))) {
        const auto length = static_cast<uint16_t>(sizeof(UdpHeader) + size);
        put(put(put(frame, bytes_of(EthernetHeader{*mac, mac_, EthernetHeader::ipv4})),
                bytes_of(ip_header(to.ip, IpHeader::udp, length))),
            bytes_of(UdpHeader{port_, to.port, length}));
        finish_frame(frame, headers + size);
    }
    return true;
}

void Stack::send(UdpAddress to, Bytes payload, Nanoseconds now) {
    const uint32_t next_hop = next_hop_to(to.ip);
    if (next_hop == 0 || payload.size() > largest_datagram) {
        return;
    }
    if (const auto mac = look_up(next_hop, now)) {
        send_udp(*mac, port_, to, payload);
        return;
    }
    Held& held = held_[next_held_++ % held_.size()];
    held = {next_hop, to, payload.size()};
    put(held.payload, payload);
}

Nanoseconds Stack::poll(Nanoseconds now) {
    if (!dhcp_) {
        return never;
    }
    if (const auto message = dhcp_->poll(now); !message.empty()) {
        send_udp(broadcast_mac, DhcpClient::client_port, {broadcast_ip, DhcpClient::server_port},
                 message);
    }
    return dhcp_->deadline();
}

void Stack::send_arp(uint16_t operation, Mac to_mac, uint32_t to_ip) {
    const ArpPacket arp{.operation = operation,
                        .sender_mac = mac_,
                        .sender_ip = settings().address,
                        .target_mac = operation == ArpPacket::reply ? to_mac : Mac{},
                        .target_ip = to_ip};
    send_frame(to_mac, EthernetHeader::arp, {bytes_of(arp)});
}

void Stack::send_udp(Mac mac, uint16_t from_port, UdpAddress to, Bytes payload) {
    const auto length = static_cast<uint16_t>(sizeof(UdpHeader) + payload.size());
    UdpHeader udp{from_port, to.port, length};
    const uint16_t sum =
        udp_checksum(settings().address, to.ip, length).add(bytes_of(udp)).add(payload).finish();
    udp.checksum = sum == 0 ? 0xffff : sum; // 0 would mean that there is none.
    send_ip(mac, to.ip, IpHeader::udp, bytes_of(udp), payload);
}

IpHeader Stack::ip_header(uint32_t to, uint8_t protocol, size_t payload_size) const {
    IpHeader ip{.length = static_cast<uint16_t>(sizeof(IpHeader) + payload_size),
                .protocol = protocol,
                .source = settings().address,
                .destination = to};
    ip.checksum = Checksum().add(bytes_of(ip)).finish();
    return ip;
}

void Stack::send_ip(Mac mac, uint32_t to, uint8_t protocol, Bytes header, Bytes payload) {
    const IpHeader ip = ip_header(to, protocol, header.size() + payload.size());
    if (sizeof(EthernetHeader) + ip.length <= largest_frame) {
        send_frame(mac, EthernetHeader::ipv4, {bytes_of(ip), header, payload});
    }
}

void Stack::send_frame(Mac to, uint16_t type, std::initializer_list<Bytes> parts) {
    const MutableBytes frame = sink_.begin_frame();
    if (frame.empty()) {
        return;
    }
    MutableBytes rest = put(frame, bytes_of(EthernetHeader{to, mac_, type}));
    for (Bytes part : parts) {
        rest = put(rest, part);
    }
    finish_frame(frame, frame.size() - rest.size());
}

void Stack::finish_frame(MutableBytes frame, size_t size) {
    constexpr size_t smallest_frame = 60;
    const size_t padding = smallest_frame - std::min(size, smallest_frame);
    std::ranges::fill(frame.subspan(size, padding), std::byte{0});
    sink_.send_frame(size + padding);
}

} // namespace barempi::net
