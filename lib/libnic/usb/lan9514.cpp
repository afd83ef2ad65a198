#include "libnic/usb/lan9514.h"

namespace barempi::nic::usb {
namespace {

enum Register : uint16_t {
    interrupt_status = 0x008,
    transmit_config = 0x010,
    hardware_config = 0x014,
    power_control = 0x020,
    led_config = 0x024,
    flow_thresholds = 0x02c,
    burst_cap = 0x038,
    bulk_in_delay = 0x06c,
    mac_control = 0x100,
    address_high = 0x104,
    phy_access = 0x114,
    flow_control = 0x11c,
};

constexpr uint32_t receive_and_transmit = 1 << 2 | 1 << 3;
constexpr uint32_t full_duplex = 1 << 20;
constexpr uint32_t ignore_own_frames = 1 << 23; // In half duplex.

} // namespace

Lan9514::Lan9514(Host& host, const Attachment& attachment)
    : Microchip(host, attachment, phy_access) {
    constexpr uint32_t lite_reset = 1 << 3;
    constexpr uint32_t phy_reset = 1 << 4;
    constexpr uint32_t nak_when_empty = 1 << 12;
    constexpr uint32_t many_frames_up_to_cap = 1 << 5 | 1 << 1;
    constexpr uint32_t speed_link_and_duplex_leds = 1 << 24 | 1 << 20 | 1 << 16;
    constexpr uint32_t transmitter_on = 1 << 2;

    write(hardware_config, lite_reset);
    await(hardware_config, lite_reset);
    write(power_control, phy_reset);
    await(power_control, phy_reset);
    write_mac(address_high);

    set_bits(hardware_config, nak_when_empty);
    write(burst_cap, std::min<size_t>(largest_transfer / attachment.in.packet_size, 0xff));
    write(bulk_in_delay, 0x2000);
    set_bits(hardware_config, many_frames_up_to_cap);
    write(interrupt_status, UINT32_MAX);
    write(led_config, speed_link_and_duplex_leds);
    write(flow_control, 0);
    write(flow_thresholds, 0x00f830a1);

    negotiate(phy::slower_modes);
    write(mac_control, mac_control_ = receive_and_transmit); // Promiscuous mode goes off with it.
    write(transmit_config, transmitter_on);
}

Bytes Lan9514::unwrap(Bytes& transfer) const {
    constexpr uint32_t any_error = 1 << 15;
    while (const auto status = load<uint32_t>(transfer)) {
        const Bytes frame = cut_frame(transfer, sizeof *status, *status >> 16 & 0x3fff);
        if ((*status & any_error) == 0) {
            return frame;
        }
    }
    return transfer = {};
}

void Lan9514::write_header(MutableBytes header, size_t frame_size) const {
    constexpr uint32_t first_and_last_segment = 1 << 13 | 1 << 12;
    const auto size = static_cast<uint32_t>(frame_size);
    put(header, bytes_of(std::array{first_and_last_segment | size, size}));
}

/// This MAC does not learn from its PHY what was negotiated.
LinkState Lan9514::check_link() {
    const auto [link, is_full, has_pause_frames] = negotiated();
    if (!link.is_up) {
        return link;
    }
    const uint32_t wanted = receive_and_transmit | (is_full ? full_duplex : ignore_own_frames);
    if (std::exchange(mac_control_, wanted) != wanted) {
        write(mac_control, wanted);
    }
    return link;
}

} // namespace barempi::nic::usb
