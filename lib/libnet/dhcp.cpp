#include "libnet/dhcp.h"

#include <algorithm>

namespace barempi::net {
namespace {

enum class Option : uint8_t {
    pad = 0,
    netmask = 1,
    router = 3,
    requested_address = 50,
    lease_time = 51,
    message_type = 53,
    server = 54,
    parameters = 55,
    end = 255,
};

enum class Type : uint8_t { discover = 1, offer = 2, request = 3, ack = 5, nak = 6 };

template <Plain T> std::optional<T> find_option(Bytes options, Option wanted) {
    while (auto option = take<Option>(options)) {
        if (option == Option::pad) {
            continue;
        }
        auto size = take<uint8_t>(options);
        if (option == Option::end || !size || *size > options.size()) {
            break;
        }
        if (option == wanted) {
            return load<T>(options.first(*size));
        }
        options = options.subspan(*size);
    }
    return std::nullopt;
}

template <Plain T> void add_option(std::vector<std::byte>& message, Option option, const T& value) {
    message.push_back(static_cast<std::byte>(option));
    message.push_back(std::byte{sizeof value});
    std::ranges::copy(bytes_of(value), std::back_inserter(message));
}

} // namespace

void DhcpClient::receive(Bytes message, Nanoseconds now) {
    constexpr uint8_t boot_reply = 2;
    auto header = take<DhcpHeader>(message);
    if (!header || header->operation != boot_reply || header->transaction != transaction_ ||
        header->client_mac != mac_ || header->cookie != DhcpHeader::magic_cookie) {
        return;
    }
    auto number = [&](Option option, uint32_t otherwise) -> uint32_t {
        return find_option<Big32>(message, option).value_or(otherwise);
    };
    const auto type = find_option<Type>(message, Option::message_type);
    if (state_ == State::selecting) {
        if (type == Type::offer && header->your_address != 0) {
            wanted_address_ = header->your_address;
            server_ = number(Option::server, 0);
            enter(State::requesting, now);
        }
    } else if (type == Type::ack && header->your_address != 0) {
        const Nanoseconds lease = std::max(number(Option::lease_time, 3600), 2U) * second;
        wanted_address_ = header->your_address;
        settings_ = {wanted_address_, number(Option::netmask, 0xffffff00),
                     number(Option::router, 0)};
        lease_end_ = now + lease;
        enter(State::bound, now + lease / 2);
    } else if (type == Type::nak) {
        wanted_address_ = 0;
        enter(State::selecting, now + second);
    }
}

std::vector<std::byte> DhcpClient::poll(Nanoseconds now) {
    constexpr unsigned most_requests = 4;
    if (now >= lease_end_ ||
        (now >= next_send_ && state_ == State::requesting && sent_ == most_requests)) {
        enter(State::selecting, now);
    }
    if (now < next_send_) {
        return {};
    }
    // Quicker than the RFC's 4 to 64 s: a board is often up before its switch is.
    next_send_ = now + (250 * millisecond << std::min(sent_++, 4U));
    return compose();
}

void DhcpClient::enter(State state, Nanoseconds first_send) {
    state_ = state;
    sent_ = 0;
    next_send_ = first_send;
    if (state == State::selecting) {
        settings_ = {};
        lease_end_ = never;
    }
}

/// A lease is renewed in the form that the RFC calls rebinding, which any server may answer.
std::vector<std::byte> DhcpClient::compose() const {
    constexpr size_t smallest_bootp_message = 300;
    const DhcpHeader header{
        .transaction = transaction_, .client_address = settings_.address, .client_mac = mac_};
    std::vector<std::byte> message(bytes_of(header).begin(), bytes_of(header).end());
    add_option(message, Option::message_type,
               state_ == State::selecting ? Type::discover : Type::request);
    if (state_ != State::bound && wanted_address_ != 0) {
        add_option(message, Option::requested_address, Big32(wanted_address_));
    }
    if (state_ == State::requesting) {
        add_option(message, Option::server, Big32(server_));
    }
    add_option(message, Option::parameters, std::array{Option::netmask, Option::router});
    message.push_back(static_cast<std::byte>(Option::end));
    message.resize(smallest_bootp_message);
    return message;
}

} // namespace barempi::net
