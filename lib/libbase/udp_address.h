// An IPv4 address and a UDP port, both in the host's byte order, and a way to send to one.
#pragma once

#include "libbase/bytes.h"

#include <compare>
#include <string>

namespace barempi {

/// The largest UDP payload that crosses Ethernet whole.
constexpr size_t largest_datagram = 1472;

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
};

} // namespace barempi
