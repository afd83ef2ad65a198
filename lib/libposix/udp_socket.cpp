#include "libposix/udp_socket.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/in.h>
#include <random>
#include <sys/socket.h>
#include <sys/un.h>
#include <system_error>

namespace barempi::posix {
namespace {

struct SocketAddress {
    sockaddr_in value{};
    socklen_t size = sizeof value;

    SocketAddress() = default;
    explicit SocketAddress(UdpAddress address) {
        value.sin_family = AF_INET;
        value.sin_port = htons(address.port);
        value.sin_addr.s_addr = htonl(address.ip);
    }

    sockaddr* raw() { return reinterpret_cast<sockaddr*>(&value); }
    UdpAddress udp() const { return {ntohl(value.sin_addr.s_addr), ntohs(value.sin_port)}; }
};

/// Enlarges the receive buffer, so that it holds the windows of many nodes at once. Linux cuts the
/// size to its limit, which is twice the default or more.
void make_room(const Descriptor& socket) {
    const int room = 8 * mib;
    setsockopt(socket.get(), SOL_SOCKET, SO_RCVBUF, &room, sizeof room);
}

/// Locks a port by taking a name in the abstract namespace of local sockets, which Linux frees when
/// its holder ends.
Descriptor lock_port(UdpAddress address) {
    Descriptor lock(check(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), "socket"));
    sockaddr_un name{AF_UNIX, {}};
    ("barempi-port-" + to_string(address)).copy(name.sun_path + 1, sizeof name.sun_path - 1);
    if (bind(lock.get(), reinterpret_cast<sockaddr*>(&name), sizeof name) != 0) {
        fail("cannot listen on UDP " + to_string(address));
    }
    return lock;
}

} // namespace

UdpSocket::UdpSocket(UdpAddress local)
    : socket_(check(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "socket")) {
    make_room(socket_);
    if (SocketAddress address(local); bind(socket_.get(), address.raw(), address.size) != 0) {
        fail("cannot listen on UDP " + to_string(local));
    }
}

UdpAddress UdpSocket::address() const {
    SocketAddress address;
    check(getsockname(socket_.get(), address.raw(), &address.size), "getsockname");
    return address.udp();
}

void UdpSocket::allow_broadcasts() {
    const int on = 1;
    check(setsockopt(socket_.get(), SOL_SOCKET, SO_BROADCAST, &on, sizeof on), "setsockopt");
}

void UdpSocket::send(UdpAddress to, Bytes payload) {
    SocketAddress address(to);
    sendto(socket_.get(), payload.data(), payload.size(), 0, address.raw(), address.size);
}

std::optional<UdpSocket::Received> UdpSocket::receive() {
    SocketAddress from;
    const ssize_t size =
        recvfrom(socket_.get(), buffer_.data(), buffer_.size(), 0, from.raw(), &from.size);
    if (size < 0) {
        return std::nullopt;
    }
    return Received{from.udp(), std::span(buffer_).first(size)};
}

PortClaim::PortClaim(UdpAddress wanted) : address_(wanted) {
    constexpr unsigned first = 20'000;
    constexpr unsigned count = 12'000;
    std::random_device random;
    for (int attempts_left = wanted.port == 0 ? 100 : 0;; attempts_left--) {
        address_.port = wanted.port == 0 ? first + random() % count : wanted.port;
        try {
            lock_ = lock_port(address_);
            const UdpSocket trial(address_);
            return;
        } catch (const std::system_error&) {
            if (attempts_left == 0) {
                throw;
            }
        }
    }
}

void make_room_if_on_port(const Descriptor& socket, uint16_t port) {
    SocketAddress address;
    if (getsockname(socket.get(), address.raw(), &address.size) == 0 &&
        address.value.sin_family == AF_INET && address.udp().port == port) {
        make_room(socket);
    }
}

std::vector<uint32_t> broadcast_addresses() {
    auto ip_of = [](const sockaddr* address) {
        return ntohl(reinterpret_cast<const sockaddr_in*>(address)->sin_addr.s_addr);
    };
    ifaddrs* first = nullptr;
    check(getifaddrs(&first), "cannot list this host's networks");
    std::vector<uint32_t> addresses;
    for (const ifaddrs* each = first; each; each = each->ifa_next) {
        if (each->ifa_addr && each->ifa_addr->sa_family == AF_INET && each->ifa_netmask &&
            (each->ifa_flags & (IFF_UP | IFF_BROADCAST)) == (IFF_UP | IFF_BROADCAST)) {
            addresses.push_back(ip_of(each->ifa_addr) | ~ip_of(each->ifa_netmask));
        }
    }
    freeifaddrs(first);
    return addresses;
}

/// Connecting a UDP socket sends nothing, and only picks the route.
uint32_t own_ip_towards(uint32_t other) {
    const UdpSocket probe(UdpAddress{0, 0});
    SocketAddress target({other, 1});
    if (connect(probe.descriptor(), target.raw(), target.size) != 0) {
        fail("cannot reach " + ip_text(other));
    }
    return probe.address().ip;
}

uint32_t resolve(const std::string& host) {
    addrinfo hints{};
    hints.ai_family = AF_INET;
    hints.ai_socktype = SOCK_DGRAM;
    addrinfo* found = nullptr;
    if (const int error = getaddrinfo(host.c_str(), nullptr, &hints, &found); error != 0) {
        throw std::runtime_error(gai_strerror(error));
    }
    const uint32_t ip = ntohl(reinterpret_cast<sockaddr_in*>(found->ai_addr)->sin_addr.s_addr);
    freeaddrinfo(found);
    return ip;
}

} // namespace barempi::posix
