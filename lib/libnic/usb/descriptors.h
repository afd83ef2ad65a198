// What a USB device says of itself. None of it is trusted.
#pragma once

#include "libnic/usb/usb.h"

#include <array>
#include <vector>

namespace barempi::nic::usb {

enum class DescriptorType : uint8_t {
    device = 1,
    configuration = 2,
    string = 3,
    interface = 4,
    endpoint = 5,
    class_interface = 0x24,
    hub = 0x29,
};

struct DeviceDescriptor {
    uint8_t size, type;
    uint16_t usb_version;
    uint8_t device_class, subclass, protocol, control_packet_size;
    uint16_t vendor, product, version;
    std::array<uint8_t, 3> strings;
    uint8_t configuration_count;
};

/// One alternative setting of an interface.
struct Interface {
    uint8_t number, alternative, interface_class, subclass;
    std::optional<Endpoint> bulk_in{}, bulk_out{};
    uint8_t mac_string = 0; ///< From CDC's Ethernet networking descriptor.
};

struct Configuration {
    uint8_t value;
    std::vector<Interface> interfaces;

    /// The first with a bulk endpoint in each direction, or null.
    const Interface* data_interface() const;
};

/// Takes a configuration descriptor with all that follows it, up to the first that is malformed.
std::optional<Configuration> parse_configuration(Bytes bytes);
/// Takes a string descriptor of twelve hexadecimal digits.
std::optional<std::array<uint8_t, 6>> parse_mac_string(Bytes bytes);

/// Returns the part of `room` that the device filled.
Bytes read_descriptor(Host& host, const Device& device, DescriptorType type, uint8_t index,
                      MutableBytes room);

} // namespace barempi::nic::usb
