#include "libnic/usb/cdc_ecm.h"

#include <algorithm>

namespace barempi::nic::usb {

const Interface* CdcEcm::control_interface(const Configuration& configuration) {
    constexpr uint8_t communications = 2;
    constexpr uint8_t ethernet_control_model = 6;
    auto found = std::ranges::find_if(configuration.interfaces, [](const Interface& each) {
        return each.interface_class == communications && each.subclass == ethernet_control_model;
    });
    return found == configuration.interfaces.end() ? nullptr : &*found;
}

std::unique_ptr<Adapter> CdcEcm::start(Host& host, Attachment attachment,
                                       const Configuration& configuration) {
    constexpr uint8_t set_packet_filter = 0x43;
    constexpr uint16_t directed_and_broadcast = 1 << 2 | 1 << 3;
    const Interface& control = *control_interface(configuration);
    const Interface& data = *configuration.data_interface();
    const Device& device = attachment.device;

    std::array<std::byte, 26> room{};
    const auto mac = parse_mac_string(
        read_descriptor(host, device, DescriptorType::string, control.mac_string, room));
    if (!mac) {
        throw TransferError("an adapter has no MAC address");
    }
    attachment.mac = *mac;
    host.control(device, {ControlRequest::to_interface, ControlRequest::set_interface,
                          data.alternative, data.number});
    host.control(device, {ControlRequest::of_class | ControlRequest::to_interface,
                          set_packet_filter, directed_and_broadcast, control.number});
    return std::make_unique<CdcEcm>(attachment);
}

} // namespace barempi::nic::usb
