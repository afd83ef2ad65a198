// Ethernet, ARP, IPv4, ping, one UDP port and DHCP. It does no I/O: frames and time come in as
// arguments, and frames leave through a sink. Its tables are fixed, so no packet makes it allocate.
// Fragments are dropped: the link's search for the path's MTU then settles on packets that arrive
// whole.
#pragma once

#include "libbase/udp_address.h"
#include "libnet/dhcp.h"

namespace barempi::net {

class FrameSink {
  public:
    FrameSink() = default;
    FrameSink(const FrameSink&) = delete;
    FrameSink& operator=(const FrameSink&) = delete;
    virtual ~FrameSink() = default;

    /// Room for the largest frame, or none if the frame has to be dropped.
    virtual MutableBytes begin_frame() = 0;
    virtual void send_frame(size_t size) = 0;
};

struct Datagram {
    UdpAddress from;
    Bytes payload; ///< Within the frame.
};

class Stack {
  public:
    /// Without `fixed` settings it asks DHCP, in a transaction named by `random`.
    Stack(FrameSink& sink, Mac mac, uint16_t port, std::optional<IpSettings> fixed,
          uint32_t random);

    std::optional<Datagram> receive(Bytes frame, Nanoseconds now);
    void send(UdpAddress to, Bytes payload, Nanoseconds now);
    /// Has `write(room)` put a datagram of up to `most` bytes straight into a frame, and return its
    /// size or 0. It gets no checksum. Returns false, without that call, while ARP is under way or
    /// there is no frame.
    bool send_in_place(UdpAddress to, size_t most, FunctionRef<size_t(MutableBytes)> write,
                       Nanoseconds now);
    /// Returns when it wants to be called again.
    Nanoseconds poll(Nanoseconds now);

    const IpSettings& settings() const { return dhcp_ ? dhcp_->settings() : fixed_; }

  private:
    struct Neighbour {
        uint32_t ip = 0;
        std::optional<Mac> mac;
        Nanoseconds next_request = 0;
    };

    /// A datagram that waits for ARP.
    struct Held {
        uint32_t next_hop = 0;
        UdpAddress to;
        size_t size = 0;
        std::array<std::byte, largest_datagram> payload{};
    };

    void receive_arp(Bytes packet, Nanoseconds now);
    std::optional<Datagram> receive_ip(Bytes packet, Mac sender, Nanoseconds now);
    std::optional<Datagram> receive_udp(const IpHeader& ip, Bytes packet, Nanoseconds now);
    void answer_ping(uint32_t source, Mac sender, Bytes packet);

    bool is_local(uint32_t ip) const;
    Neighbour& neighbour(uint32_t ip) { return neighbours_[ip % neighbours_.size()]; }
    uint32_t next_hop_to(uint32_t ip) const;
    std::optional<Mac> look_up(uint32_t next_hop, Nanoseconds now);
    void learn(uint32_t ip, Mac mac, Nanoseconds now);

    void send_arp(uint16_t operation, Mac to_mac, uint32_t to_ip);
    void send_udp(Mac mac, uint16_t from_port, UdpAddress to, Bytes payload);
    IpHeader ip_header(uint32_t to, uint8_t protocol, size_t payload_size) const;
    void send_ip(Mac mac, uint32_t to, uint8_t protocol, Bytes header, Bytes payload);
    void send_frame(Mac to, uint16_t type, std::initializer_list<Bytes> parts);
    void finish_frame(MutableBytes frame, size_t size);

    FrameSink& sink_;
    Mac mac_;
    uint16_t port_;
    IpSettings fixed_;
    std::optional<DhcpClient> dhcp_;
    // The ARP cache is indexed by an address's low bits, so no two addresses in a /22 collide.
    std::array<Neighbour, 1024> neighbours_{};
    std::array<Held, 8> held_{};
    size_t next_held_ = 0;
};

} // namespace barempi::net
