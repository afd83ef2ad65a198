// A UDP socket that never blocks.
#pragma once

#include "libbase/udp_address.h"
#include "libposix/descriptor.h"

#include <array>

namespace barempi::posix {

constexpr uint32_t loopback = 0x7f000001;

class UdpSocket final : public DatagramSender {
  public:
    struct Received {
        UdpAddress from;
        Bytes payload; ///< Valid until the next `receive`.
    };

    /// Port 0 is any that is free.
    explicit UdpSocket(UdpAddress local);
    explicit UdpSocket(Descriptor bound) : socket_(std::move(bound)) {}

    int descriptor() const { return socket_.get(); }
    UdpAddress address() const;
    void allow_broadcasts();

    void send(UdpAddress to, Bytes payload) override;
    std::optional<Received> receive();

  private:
    Descriptor socket_;
    std::array<std::byte, 2 * kib> buffer_{};
};

/// A UDP port for a program that insists on binding it itself, as QEMU does. It is free now, and
/// nothing takes it meanwhile: it lies below those that Linux hands out, and other claims pass it
/// over.
class PortClaim {
  public:
    /// Port 0 is any that is free. Throws if another is in use.
    explicit PortClaim(UdpAddress wanted);

    UdpAddress address() const { return address_; }

  private:
    UdpAddress address_;
    Descriptor lock_;
};

/// If the descriptor is a socket on that port, this makes its receive buffer as large as Linux
/// allows.
void make_room_if_on_port(const Descriptor& socket, uint16_t port);

/// Returns the broadcast address of each IPv4 network that this host is on.
std::vector<uint32_t> broadcast_addresses();

/// The address that this host sends from to reach another.
uint32_t own_ip_towards(uint32_t other);

/// Looks up a name or reads a dotted address. Throws std::runtime_error with the resolver's reason.
uint32_t resolve(const std::string& host);

} // namespace barempi::posix
