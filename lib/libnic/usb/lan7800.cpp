#include "libnic/usb/lan7800.h"

namespace barempi::nic::usb {
namespace {

enum Register : uint16_t {
    interrupt_status = 0x00c,
    hardware_config = 0x010,
    power_control = 0x014,
    usb_config = 0x080,
    burst_cap = 0x090,
    bulk_in_delay = 0x094,
    interrupt_endpoint = 0x098,
    filter_control = 0x0b0,
    receive_fifo_control = 0x0c0,
    transmit_fifo_control = 0x0c4,
    receive_fifo_end = 0x0c8,
    transmit_fifo_end = 0x0cc,
    fifo_flow_control = 0x0d0,
    mac_control = 0x100,
    mac_receive = 0x104,
    mac_transmit = 0x108,
    flow_control = 0x10c,
    address_high = 0x118,
    phy_access = 0x120,
    first_filter_high = 0x400,
};

constexpr uint32_t fifo_size = 12 * kib;

} // namespace

Lan7800::Lan7800(Host& host, const Attachment& attachment)
    : Microchip(host, attachment, phy_access) {
    constexpr uint32_t lite_reset = 1 << 1;
    constexpr uint32_t phy_reset = 1 << 4;
    constexpr uint32_t ready = 1 << 7;
    set_bits(hardware_config, lite_reset);
    await(hardware_config, lite_reset);
    write_mac(address_high);
    set_up_usb();
    set_up_filter();
    set_bits(power_control, phy_reset);
    await(power_control, phy_reset | ready, ready);
    start_mac();

    constexpr unsigned page_select = 31;
    constexpr unsigned led_modes = 29;
    constexpr uint16_t gigabit_and_slower_activity = 0x61; // As the board's two LEDs are wired.
    write_phy(page_select, 0);
    write_phy(led_modes, (read_phy(led_modes) & 0xff00) | gigabit_and_slower_activity);
    negotiate(phy::slower_modes | phy::pause_frames);
}

/// Gigabit Ethernet fills the FIFO faster than USB 2.0 empties it, and it holds only 8 frames.
LinkState Lan7800::check_link() {
    constexpr uint32_t pause_above = 8704 / 512;
    constexpr uint32_t resume_below = 1024 / 512;
    constexpr uint32_t send_and_obey_longest_pauses = 1 << 30 | 1 << 29 | 0xffff;
    const auto [link, is_full, has_pause_frames] = negotiated();
    if (std::exchange(sends_pause_frames_, has_pause_frames) != has_pause_frames) {
        write(fifo_flow_control, resume_below << 8 | pause_above);
        write(flow_control, has_pause_frames ? send_and_obey_longest_pauses : 0);
    }
    return link;
}

void Lan7800::set_up_usb() {
    constexpr uint32_t many_frames = 1 << 4;
    constexpr uint32_t two_leds = 3 << 20;
    constexpr uint32_t nak_when_empty = 1 << 6;
    constexpr uint32_t up_to_cap = 1 << 5;
    write(burst_cap, fifo_size / attachment().in.packet_size);
    write(bulk_in_delay, 0x800);
    set_bits(hardware_config, many_frames | two_leds);
    set_bits(usb_config, nak_when_empty | up_to_cap);
    write(receive_fifo_end, fifo_size / 512 - 1);
    write(transmit_fifo_end, fifo_size / 512 - 1);
    write(interrupt_endpoint, 0);
    write(interrupt_status, UINT32_MAX);
    write(flow_control, 0);
    write(fifo_flow_control, 0);
}

void Lan7800::set_up_filter() {
    constexpr uint32_t valid = 1U << 31;
    constexpr uint32_t broadcast_and_listed = 1 << 10 | 1 << 1;
    write_mac(first_filter_high, valid);
    set_bits(filter_control, broadcast_and_listed);
}

void Lan7800::start_mac() {
    constexpr uint32_t follow_the_phy = 1 << 12 | 1 << 11; // In duplex and speed.
    constexpr uint32_t fifo_on = 1U << 31;
    constexpr uint32_t on = 1;
    constexpr uint32_t largest_frame = 1518;
    constexpr uint32_t size_field = 0x3fff << 16;
    set_bits(mac_control, follow_the_phy);
    set_bits(mac_transmit, on);
    set_bits(transmit_fifo_control, fifo_on);
    write(mac_receive, (read(mac_receive) & ~size_field) | largest_frame << 16 | on);
    set_bits(receive_fifo_control, fifo_on);
}

Bytes Lan7800::unwrap(Bytes& transfer) const {
    constexpr size_t header_size = 10;
    constexpr uint32_t any_error = 1 << 22;
    while (const auto status = load<uint32_t>(transfer)) {
        const Bytes frame = cut_frame(transfer, header_size, *status & 0x3fff);
        if ((*status & any_error) == 0) {
            return frame;
        }
    }
    return transfer = {};
}

void Lan7800::write_header(MutableBytes header, size_t frame_size) const {
    constexpr uint32_t add_checksum = 1 << 22;
    put(header, bytes_of(std::array{add_checksum | static_cast<uint32_t>(frame_size), 0U}));
}

} // namespace barempi::nic::usb
