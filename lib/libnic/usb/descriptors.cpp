#include "libnic/usb/descriptors.h"

#include <algorithm>
#include <charconv>

namespace barempi::nic::usb {
namespace {

uint8_t byte_at(Bytes bytes, size_t offset) {
    return load<uint8_t>(bytes, offset).value_or(0);
}

void add_endpoint(Interface& interface, Bytes descriptor) {
    constexpr uint8_t bulk = 2;
    const Endpoint endpoint{byte_at(descriptor, 2), load<uint16_t>(descriptor, 4).value_or(0)};
    if ((byte_at(descriptor, 3) & 3) == bulk && std::has_single_bit(endpoint.packet_size) &&
        endpoint.packet_size >= 8 && endpoint.packet_size <= 512) {
        auto& place = endpoint.is_in() ? interface.bulk_in : interface.bulk_out;
        place = place.value_or(endpoint);
    }
}

} // namespace

const Interface* Configuration::data_interface() const {
    auto found = std::ranges::find_if(
        interfaces, [](const Interface& each) { return each.bulk_in && each.bulk_out; });
    return found == interfaces.end() ? nullptr : &*found;
}

std::optional<Configuration> parse_configuration(Bytes bytes) {
    constexpr uint8_t ethernet_networking = 0x0f;
    if (bytes.size() < 9 || DescriptorType{byte_at(bytes, 1)} != DescriptorType::configuration) {
        return std::nullopt;
    }
    Configuration configuration{byte_at(bytes, 5), {}};
    std::vector<Interface>& interfaces = configuration.interfaces;
    for (size_t size = 0; (size = byte_at(bytes, 0)) >= 2 && size <= bytes.size();
         bytes = bytes.subspan(size)) {
        const Bytes part = bytes.first(size);
        const DescriptorType type{byte_at(part, 1)};
        if (type == DescriptorType::interface) {
            interfaces.push_back(
                {byte_at(part, 2), byte_at(part, 3), byte_at(part, 5), byte_at(part, 6)});
        } else if (type == DescriptorType::endpoint && !interfaces.empty()) {
            add_endpoint(interfaces.back(), part);
        } else if (type == DescriptorType::class_interface && !interfaces.empty() &&
                   byte_at(part, 2) == ethernet_networking) {
            interfaces.back().mac_string = byte_at(part, 3);
        }
    }
    return configuration;
}

std::optional<std::array<uint8_t, 6>> parse_mac_string(Bytes bytes) {
    std::array<uint8_t, 6> mac{};
    for (size_t offset = 2; uint8_t & octet : mac) { // UTF-16, after the size and the type.
        const std::array digits{static_cast<char>(byte_at(bytes, offset)),
                                static_cast<char>(byte_at(bytes, offset + 2))};
        if (std::from_chars(digits.begin(), digits.end(), octet, 16).ptr != digits.end()) {
            return std::nullopt;
        }
        offset += 4;
    }
    return mac;
}

Bytes read_descriptor(Host& host, const Device& device, DescriptorType type, uint8_t index,
                      MutableBytes room) {
    constexpr uint16_t us_english = 0x0409;
    const ControlRequest request{
        static_cast<uint8_t>(ControlRequest::to_host |
                             (type == DescriptorType::hub ? ControlRequest::of_class : 0)),
        ControlRequest::get_descriptor,
        static_cast<uint16_t>(static_cast<unsigned>(type) << 8 | index),
        type == DescriptorType::string ? us_english : uint16_t{0}};
    return room.first(host.control(device, request, room));
}

} // namespace barempi::nic::usb
