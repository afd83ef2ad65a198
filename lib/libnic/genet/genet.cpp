// Broadcom publishes no manual. docs/raspberry-pi.md names the drivers that this was read beside.
#include "libnic/genet/genet.h"

#include "sys_device.h"

#include <stdexcept>
#include <thread>

namespace barempi::nic {
namespace {

enum Register : size_t {
    revision = 0x000,
    port_control = 0x004,
    receive_flush = 0x008,
    rgmii_control = 0x08c,
    interrupt_clear = 0x208,
    interrupt_mask = 0x210,
    interrupt_unmask = 0x214,
    receive_control = 0x300,
    transmit_buffer_size = 0x3b4,
    transmit_control = 0x600,
    command = 0x808,
    address_high = 0x80c,
    address_low = 0x810,
    longest_frame = 0x814,
    transmit_flush = 0xb34,
    mdio = 0xe14,
    filter_control = 0xe50,
    first_filter = 0xe54,
    receive_descriptors = 0x2000,
    transmit_descriptors = 0x4000,
};

/// From a direction's descriptors on: the registers of its default queue, and then of its DMA.
enum RingRegister : size_t {
    cards_pointer = 0x1000,
    cards_count = 0x1008,
    our_count = 0x100c,
    ring_size = 0x1010,
    first_word = 0x1014,
    last_word = 0x101c,
    frames_per_interrupt = 0x1024,
    flow_control = 0x1028,
    our_pointer = 0x102c,
    enabled_queues = 0x1040,
    dma_control = 0x1044,
    burst_size = 0x104c,
};

enum Command : uint32_t {
    transmit_and_receive = 3,
    speed_field = 3 << 2,
    ignore_pause_frames = 1 << 8 | 1 << 28,
    half_duplex = 1 << 10,
    software_reset = 1 << 13,
    loopback = 1 << 15,
};

constexpr size_t ring_entries = 256;
constexpr size_t descriptor_size = 12;
constexpr size_t buffer_size = 2048;
constexpr unsigned default_queue = 16;
constexpr uint32_t whole_frame = 1 << 13 | 1 << 14;
constexpr uint32_t frame_received = 1 << 13;

void pause() {
    std::this_thread::sleep_for(std::chrono::microseconds(100));
}

} // namespace

size_t Genet::Ring::index(uint16_t count) const {
    return static_cast<uint16_t>(count - first) % ring_entries;
}

size_t Genet::Ring::descriptor(uint16_t count) const {
    return descriptors + index(count) * descriptor_size;
}

MutableBytes Genet::Ring::buffer(uint16_t count) const {
    return memory.bytes.subspan(index(count) * buffer_size, buffer_size);
}

Genet::Genet(DeviceAccess& access, uint64_t physical, std::array<uint8_t, 6> mac)
    : registers_(access.map_registers({physical, physical + 64 * kib})), mac_(mac),
      incoming_{receive_descriptors, access.allocate_dma(ring_entries * buffer_size)},
      outgoing_{transmit_descriptors, access.allocate_dma(ring_entries * buffer_size)} {
    constexpr uint32_t fifth_version = 6;
    constexpr uint32_t external_gigabit_phy = 3;
    constexpr uint32_t out_of_band_off = 1 << 5;
    constexpr uint32_t rgmii_without_own_delay = 1 << 4 | 1 << 6 | 1 << 16;
    if ((read(revision) >> 24 & 0xf) != fifth_version) {
        throw std::runtime_error("the Ethernet controller is not a GENET v5");
    }
    write(port_control, external_gigabit_phy);
    reset();
    set_up_filter();
    start(incoming_);
    start(outgoing_);
    returned_ = incoming_.next;
    change(rgmii_control, out_of_band_off, rgmii_without_own_delay);
}

uint32_t Genet::read(size_t offset) const {
    return sys::arch::read_register(registers_ + offset);
}

void Genet::write(size_t offset, uint32_t value) {
    sys::arch::write_register(registers_ + offset, value);
}

void Genet::change(size_t offset, uint32_t clear, uint32_t set) {
    write(offset, (read(offset) & ~clear) | set);
}

void Genet::pulse(size_t offset, uint32_t bits) {
    write(offset, bits);
    pause();
    write(offset, 0);
    pause();
}

/// The loopback gives the reset a clock, which would otherwise have to come from the PHY.
void Genet::reset() {
    constexpr uint32_t mac_reset = 1 << 1;
    constexpr uint32_t status_block = 1 << 0;
    constexpr uint32_t two_bytes_of_padding = 1 << 1;
    pulse(receive_flush, mac_reset);
    write(command, 0);
    pulse(command, software_reset | loopback);
    stop();
    write(longest_frame, 1536);
    change(receive_control, status_block, two_bytes_of_padding);
    change(transmit_control, status_block, 0);
    write(transmit_buffer_size, 1);
}

/// The first filter has the highest of 17 bits.
void Genet::set_up_filter() {
    const auto big_endian = [&](size_t first, size_t count) {
        uint32_t value = 0;
        for (const uint8_t byte : std::span(mac_).subspan(first, count)) {
            value = value << 8 | byte;
        }
        return value;
    };
    write(address_high, big_endian(0, 4));
    write(address_low, big_endian(4, 2));
    for (size_t offset = first_filter;
         const uint32_t word : {0xffffU, UINT32_MAX, big_endian(0, 2), big_endian(2, 4)}) {
        write(std::exchange(offset, offset + 4), word);
    }
    write(filter_control, 3 << 15);
}

/// The card's count may not let itself be reset, so ours starts from whatever that is.
void Genet::start(Ring& ring) {
    constexpr uint32_t pause_thresholds = 5 << 16 | ring_entries / 16;
    const size_t base = ring.descriptors;
    sys::arch::flush_cache(ring.memory.bytes);
    for (size_t index = 0; index < ring_entries; index++) {
        const uint64_t address = ring.memory.physical + index * buffer_size;
        write(base + index * descriptor_size + 4, address);
        write(base + index * descriptor_size + 8, address >> 32);
    }
    write(base + burst_size, 8);
    for (const size_t zeroed : {cards_pointer, our_pointer, first_word, cards_count}) {
        write(base + zeroed, 0);
    }
    ring.first = ring.next = ring.published = ring.cards = read(base + cards_count);
    write(base + our_count, ring.first);
    write(base + last_word, ring_entries * descriptor_size / 4 - 1);
    write(base + ring_size, ring_entries << 16 | buffer_size);
    write(base + frames_per_interrupt, 1);
    write(base + flow_control, &ring == &incoming_ ? pause_thresholds : 0);
    write(base + enabled_queues, 1 << default_queue);
    write(base + dma_control, 2 << default_queue | 1);
}

bool Genet::has_received() {
    if (incoming_.next == incoming_.cards) {
        incoming_.cards = read(incoming_.descriptors + cards_count);
    }
    return incoming_.next != incoming_.cards;
}

Bytes Genet::receive() {
    constexpr uint32_t errors = 0x1f;
    constexpr size_t padding = 2;
    if (std::exchange(interrupts_on_, false)) {
        write(interrupt_mask, frame_received);
    }
    for (returned_ = incoming_.next; has_received(); returned_ = incoming_.next) {
        const uint32_t status = read(incoming_.descriptor(incoming_.next));
        const Bytes buffer = incoming_.buffer(incoming_.next++);
        const size_t size = status >> 16 & 0xfff;
        if ((status & (whole_frame | errors)) == whole_frame && size > padding &&
            size <= buffer.size()) {
            sys::arch::flush_cache(buffer.first(size));
            return buffer.first(size).subspan(padding);
        }
    }
    return {};
}

MutableBytes Genet::begin_frame() {
    const auto is_full = [&] {
        return static_cast<uint16_t>(outgoing_.next - outgoing_.cards) >= ring_entries - 1;
    };
    if (is_full()) {
        outgoing_.cards = read(outgoing_.descriptors + cards_count);
    }
    return is_full() ? MutableBytes{} : outgoing_.buffer(outgoing_.next);
}

void Genet::send_frame(size_t size) {
    constexpr uint32_t add_checksum = 1 << 6;
    constexpr uint32_t any_queue_tag = 0x3f << 7;
    if (negotiated_.link.is_up) {
        sys::arch::flush_cache(outgoing_.buffer(outgoing_.next).first(size));
        write(outgoing_.descriptor(outgoing_.next++),
              size << 16 | whole_frame | any_queue_tag | add_checksum);
    }
}

void Genet::flush() {
    if (std::exchange(outgoing_.published, outgoing_.next) != outgoing_.next) {
        write(outgoing_.descriptors + our_count, outgoing_.next);
    }
    if (std::exchange(incoming_.published, returned_) != returned_) {
        write(incoming_.descriptors + our_count, returned_);
    }
}

bool Genet::prepare_to_sleep() {
    write(interrupt_clear, frame_received);
    write(interrupt_unmask, frame_received);
    interrupts_on_ = true;
    return !has_received();
}

/// A read that fails gives 0.
uint16_t Genet::read_phy(unsigned index) {
    constexpr uint32_t read_own_phy = 1 << 27 | 1 << 21;
    constexpr uint32_t failed = 1 << 28;
    constexpr uint32_t busy = 1 << 29;
    write(mdio, read_own_phy | index << 16);
    change(mdio, 0, busy);
    for (int tries = 0; (read(mdio) & busy) != 0 && tries < 100; tries++) {
        pause();
    }
    const uint32_t answer = read(mdio);
    return (answer & (busy | failed)) == 0 ? answer : 0;
}

/// The firmware has set the PHY up, with its clock delays, and has it negotiate.
LinkState Genet::check_link() {
    const phy::Negotiated now = phy::negotiated([&](unsigned index) { return read_phy(index); });
    if (std::exchange(negotiated_, now) != now && now.link.is_up) {
        const uint32_t speed = now.link.megabits == 1000 ? 2 : now.link.megabits == 100 ? 1 : 0;
        change(command, speed_field | half_duplex | ignore_pause_frames,
               speed << 2 | (now.is_full_duplex ? 0U : half_duplex) |
                   (now.has_pause_frames ? 0U : ignore_pause_frames) | transmit_and_receive);
    }
    return now.link;
}

void Genet::stop() {
    write(interrupt_mask, UINT32_MAX);
    write(interrupt_clear, UINT32_MAX);
    change(command, transmit_and_receive, 0);
    write(incoming_.descriptors + dma_control, 0);
    write(outgoing_.descriptors + dma_control, 0);
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    pulse(transmit_flush, 1);
}

} // namespace barempi::nic
