// The headers of Ethernet II, ARP (RFC 826), IPv4 (RFC 791), ICMP (RFC 792) and UDP (RFC 768).
#pragma once

#include "libbase/bytes.h"

#include <array>

namespace barempi::net {

/// A number in network byte order, at any alignment.
template <typename T> class BigEndian {
  public:
    constexpr BigEndian() = default;
    constexpr BigEndian(T value) {
        for (size_t i = sizeof(T); i-- > 0; value >>= 8) {
            bytes_[i] = static_cast<uint8_t>(value);
        }
    }

    constexpr operator T() const {
        T value = 0;
        for (uint8_t byte : bytes_) {
            value = static_cast<T>(value << 8 | byte);
        }
        return value;
    }

  private:
    std::array<uint8_t, sizeof(T)> bytes_{};
};

using Big16 = BigEndian<uint16_t>;
using Big32 = BigEndian<uint32_t>;
using Mac = std::array<uint8_t, 6>;

constexpr Mac broadcast_mac{0xff, 0xff, 0xff, 0xff, 0xff, 0xff};
constexpr uint32_t broadcast_ip = 0xffffffff;
constexpr size_t largest_frame = 1514;

struct EthernetHeader {
    static constexpr uint16_t ipv4 = 0x0800;
    static constexpr uint16_t arp = 0x0806;

    Mac destination;
    Mac source;
    Big16 type;
};

struct ArpPacket {
    static constexpr uint16_t request = 1;
    static constexpr uint16_t reply = 2;
    static constexpr std::array<uint8_t, 6> ipv4_over_ethernet{0, 1, 8, 0, 6, 4};

    std::array<uint8_t, 6> kind = ipv4_over_ethernet;
    Big16 operation;
    Mac sender_mac;
    Big32 sender_ip;
    Mac target_mac;
    Big32 target_ip;
};

struct IpHeader {
    static constexpr uint8_t icmp = 1;
    static constexpr uint8_t udp = 17;
    static constexpr uint16_t dont_fragment = 0x4000;

    uint8_t version_and_words = 0x45;
    uint8_t service = 0;
    Big16 length;
    Big16 identification{};
    Big16 fragment = dont_fragment;
    uint8_t time_to_live = 64;
    uint8_t protocol;
    uint16_t checksum = 0;
    Big32 source;
    Big32 destination;
};

struct IcmpHeader {
    static constexpr uint8_t echo_reply = 0;
    static constexpr uint8_t echo_request = 8;

    uint8_t type;
    uint8_t code;
    uint16_t checksum;
};

struct UdpHeader {
    Big16 source_port;
    Big16 destination_port;
    Big16 length;
    uint16_t checksum = 0;
};

/// The Internet checksum (RFC 1071). It is the same in either byte order, so it is summed and
/// stored in the machine's own. Data that includes a correct checksum comes to 0.
class Checksum {
  public:
    /// Only the last part may have an odd size.
    Checksum& add(Bytes bytes) {
        while (auto word = take<uint64_t>(bytes)) {
            sum_ += *word;
        }
        uint64_t rest = 0;
        put(mutable_bytes_of(rest), bytes);
        sum_ += rest;
        return *this;
    }

    uint16_t finish() const {
        __uint128_t sum = sum_;
        while (sum > 0xffff) {
            sum = (sum & 0xffff) + (sum >> 16);
        }
        return static_cast<uint16_t>(~sum);
    }

  private:
    __uint128_t sum_ = 0;
};

/// Starts UDP's checksum with its pseudo-header.
inline Checksum udp_checksum(uint32_t source, uint32_t destination, uint16_t length) {
    const std::array<Big32, 3> pseudo_header{source, destination,
                                             uint32_t{IpHeader::udp} << 16 | length};
    return Checksum().add(bytes_of(pseudo_header));
}

} // namespace barempi::net
