// An IPv4 address and a UDP port, both in the host's byte order, and a way to send to one.
#pragma once

#include "libbase/bytes.h"
#include "libbase/function_ref.h"

#include <array>
#include <compare>
#include <string>

namespace barempi {

/// The largest UDP payload that crosses Ethernet whole.
constexpr size_t largest_datagram = 1472;
/// The same with jumbo frames, at an MTU of 9,000.
constexpr size_t largest_jumbo_datagram = 8972;

struct UdpAddress {
    uint32_t ip = 0;
    uint16_t port = 0;

    auto operator<=>(const UdpAddress&) const = default;
    bool is_loopback() const { return ip >> 24 == 127; }
};

inline std::string ip_text(uint32_t ip) {
    return std::to_string(ip >> 24) + '.' + std::to_string(ip >> 16 & 0xff) + '.' +
           std::to_string(ip >> 8 & 0xff) + '.' + std::to_string(ip & 0xff);
}

inline std::string to_string(UdpAddress address) {
    return ip_text(address.ip) + ':' + std::to_string(address.port);
}

/// A socket, a network card behind our own stack, or a simulated network. It may drop datagrams.
class DatagramSender {
  public:
    DatagramSender() = default;
    DatagramSender(const DatagramSender&) = delete;
    DatagramSender& operator=(const DatagramSender&) = delete;
    virtual ~DatagramSender() = default;

    virtual void send(UdpAddress to, Bytes payload) = 0;

    /// The most that `send_in_place` has room for.
    virtual size_t largest_payload() const { return largest_datagram; }
    /// Has `write(room)` build a datagram where it is sent from, and return its size, or 0 for
    /// none. It must hold a checksum of its own. Returns false, without that call, if there is no
    /// room now.
    virtual bool send_in_place(UdpAddress to, FunctionRef<size_t(MutableBytes)> write) {
        std::array<std::byte, largest_jumbo_datagram> room;
        if (const size_t size = write(std::span(room).first(largest_payload()))) {
            send(to, std::span(room).first(size));
        }
        return true;
    }
};

} // namespace barempi
