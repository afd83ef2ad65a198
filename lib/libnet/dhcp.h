// A DHCP client (RFC 2131 and 2132) as a state machine. It never gives up: a server may come late.
#pragma once

#include "libbase/time.h"
#include "libnet/headers.h"

#include <vector>

namespace barempi::net {

struct IpSettings {
    uint32_t address = 0;
    uint32_t netmask = 0;
    uint32_t gateway = 0;

    bool operator==(const IpSettings&) const = default;
};

struct DhcpHeader {
    static constexpr uint32_t magic_cookie = 0x63825363;

    uint8_t operation = 1;
    uint8_t hardware_type = 1;
    uint8_t hardware_size = 6;
    uint8_t hops = 0;
    Big32 transaction;
    Big16 seconds{};
    Big16 flags{};
    Big32 client_address{};
    Big32 your_address{};
    Big32 next_server{};
    Big32 relay{};
    Mac client_mac;
    std::array<uint8_t, 10 + 64 + 128> unused{};
    Big32 cookie = magic_cookie;
};

class DhcpClient {
  public:
    static constexpr uint16_t server_port = 67;
    static constexpr uint16_t client_port = 68;

    DhcpClient(Mac mac, uint32_t transaction) : mac_(mac), transaction_(transaction) {}

    void receive(Bytes message, Nanoseconds now);
    /// A message to broadcast, or nothing.
    std::vector<std::byte> poll(Nanoseconds now);
    Nanoseconds deadline() const { return std::min(next_send_, lease_end_); }

    /// The settings of the current lease. They are all zero while there is none.
    const IpSettings& settings() const { return settings_; }

  private:
    enum class State { selecting, requesting, bound };

    void enter(State state, Nanoseconds first_send);
    std::vector<std::byte> compose() const;

    Mac mac_;
    uint32_t transaction_;
    State state_ = State::selecting;
    unsigned sent_ = 0; // How many messages it has sent in this state.
    Nanoseconds next_send_ = 0;
    Nanoseconds lease_end_ = never;
    uint32_t wanted_address_ = 0; // Outlasts a lease, so that a node gets its old address back.
    uint32_t server_ = 0;
    IpSettings settings_;
};

} // namespace barempi::net
