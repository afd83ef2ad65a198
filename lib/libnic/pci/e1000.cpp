// Names and bits are those of Intel's manual for the 8254x family, chapters 3, 13 and 14.
#include "libnic/pci/e1000.h"

#include <algorithm>
#include <stdexcept>
#include <thread>

namespace barempi::nic {
namespace {

enum Register : size_t {
    ctrl = 0x0000,
    icr = 0x00c0,
    ims = 0x00d0,
    imc = 0x00d8,
    rctl = 0x0100,
    tctl = 0x0400,
    receive_ring = 0x2800,
    transmit_ring = 0x3800,
    ral = 0x5400,
    rah = 0x5404,
    fextnvm11 = 0x5bbc,
};

enum RingRegister : size_t { base_low = 0, base_high = 4, length = 8, head = 0x10, tail = 0x18 };

constexpr uint8_t descriptor_done = 1 << 0;

// Device ids, for copper.
constexpr auto older_cards = std::to_array<uint16_t>({
    0x100e, 0x1015, 0x1016, 0x1017, 0x101e,                                 // 82540
    0x1013, 0x1014, 0x1018, 0x1076, 0x1077, 0x1078, 0x107c,                 // 82541
    0x100f, 0x1026, 0x1010, 0x101d, 0x1079, 0x1099, 0x10b5,                 // 82545, 82546
    0x105e, 0x10a4, 0x10bc, 0x107d, 0x10b9, 0x108b, 0x108c, 0x109a,         // 82571 to 82573
    0x10d3, 0x10f6, 0x150c,                                                 // 82574, 82583
    0x10bf, 0x10cb, 0x10cc, 0x10cd, 0x10ce, 0x10de, 0x10df, 0x10e5, 0x10f5, // 82567
    0x10ea, 0x10eb, 0x10ef, 0x10f0, 0x1502, 0x1503,                         // 82577 to 82579
    0x153a, 0x153b, 0x1559, 0x155a, 0x15a0, 0x15a1, 0x15a2, 0x15a3,         // I217, I218
});
/// The others take shorter frames, or need their packet buffer divided anew or their PHY set up.
constexpr auto jumbo_cards = std::to_array<uint16_t>({
    0x100e, 0x1015, 0x1016, 0x1017, 0x101e,                 // 82540
    0x100f, 0x1026, 0x1010, 0x101d, 0x1079, 0x1099, 0x10b5, // 82545, 82546
    0x10d3, 0x10f6,                                         // 82574
});
constexpr auto i219_cards = std::to_array<uint16_t>({
    0x156f, 0x1570, 0x15b7, 0x15b8, 0x15b9, 0x15bb, 0x15bc, 0x15bd, 0x15be, 0x15d6, 0x15d7,
    0x15d8, 0x15df, 0x15e0, 0x15e1, 0x15e2, 0x15e3, 0x15f4, 0x15f5, 0x15f9, 0x15fa, 0x15fb,
    0x15fc, 0x0d4c, 0x0d4d, 0x0d4e, 0x0d4f, 0x0d53, 0x0d55, 0x1a1c, 0x1a1d, 0x1a1e, 0x1a1f,
});

bool is_among(const PciDevice& card, std::span<const uint16_t> devices) {
    return card.vendor() == 0x8086 && std::ranges::count(devices, card.device()) != 0;
}

void pause() {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
}

} // namespace

E1000::Ring::Ring(DeviceAccess& access, uint32_t descriptors, size_t bytes_each)
    : size(descriptors), buffer_size(bytes_each),
      memory(access.allocate_dma(size * (sizeof(Descriptor) + buffer_size))) {
    for (uint32_t index = 0; index < size; index++) {
        (*this)[index].address = memory.physical + (buffer(index).data() - memory.bytes.data());
    }
}

volatile E1000::Ring::Descriptor& E1000::Ring::operator[](uint32_t count) const {
    return reinterpret_cast<volatile Descriptor*>(memory.bytes.data())[count % size];
}

MutableBytes E1000::Ring::buffer(uint32_t count) const {
    return memory.bytes.subspan(size * sizeof(Descriptor) + count % size * buffer_size,
                                buffer_size);
}

bool E1000::Ring::is_done(uint32_t count) const {
    const bool done = ((*this)[count].status & descriptor_done) != 0;
    // Acquire: the card sets that bit when it has finished with the buffer.
    std::atomic_thread_fence(std::memory_order_acquire);
    return done;
}

bool E1000::drives(const PciDevice& card) {
    return is_among(card, older_cards) || is_among(card, i219_cards);
}

E1000::E1000(DeviceAccess& access, PciDevice card)
    : largest_frame_(is_among(card, jumbo_cards) ? jumbo_frame_size : standard_frame_size),
      incoming_(access, 256, 2048), outgoing_(access, 128, align_up(largest_frame_, cache_line)) {
    constexpr uint32_t enable = 1 << 1;
    constexpr uint32_t pad_short_frames = 1 << 3;
    constexpr uint32_t collision_fields = 0x3ffff0;
    constexpr uint32_t usual_collision_fields = 0x0f << 4 | 0x40 << 12;
    constexpr uint32_t accept_long_frames = 1 << 5;
    constexpr uint32_t accept_broadcasts = 1 << 15;
    constexpr uint32_t strip_checksum = 1 << 26;
    constexpr uint32_t address_valid = 1U << 31;
    card.enable();
    registers_ = card.map(0, 0, 128 * kib);
    reset(card);

    const std::array<uint32_t, 2> address{at(ral), at(rah)}; // The reset has read the EEPROM.
    if ((address[1] & address_valid) == 0) {
        throw std::runtime_error("the Intel network card has no MAC address");
    }
    mac_ = *load<decltype(mac_)>(bytes_of(address));
    can_interrupt_ = card.route_plain_interrupt(interrupt_line);

    start(outgoing_, transmit_ring);
    start(incoming_, receive_ring);
    at(tctl) = (at(tctl) & ~collision_fields) | usual_collision_fields | pad_short_frames | enable;
    at(rctl) = accept_broadcasts | strip_checksum | enable |
               (largest_frame_ == jumbo_frame_size ? accept_long_frames : 0);
    at(receive_ring + size_t{tail}) = incoming_.size - 1;
}

/// The PHY is left as the firmware has it, negotiating by itself.
void E1000::reset(const PciDevice& card) {
    constexpr uint32_t link_reset = 1 << 3;
    constexpr uint32_t detect_speed_and_link = 1 << 5 | 1 << 6;
    constexpr uint32_t forced_speed_and_duplex = 1 << 11 | 1 << 12;
    constexpr uint32_t device_reset = 1 << 26;
    auto avoid_reset_hang = [&] { // An I219 that has queued frames would hang at a reset.
        if (is_among(card, i219_cards)) {
            at(fextnvm11) = at(fextnvm11) | 1 << 13;
        }
    };
    avoid_reset_hang();
    const uint32_t control = at(ctrl);
    at(ctrl) = control | device_reset;
    pause();
    at(ctrl) = (control | detect_speed_and_link) & ~(link_reset | forced_speed_and_duplex);
    pause();
    avoid_reset_hang();
    at(imc) = UINT32_MAX;
}

void E1000::start(Ring& ring, size_t block) const {
    at(block + base_low) = static_cast<uint32_t>(ring.memory.physical);
    at(block + base_high) = ring.memory.physical >> 32;
    at(block + length) = ring.size * sizeof(Ring::Descriptor);
    at(block + head) = 0;
    at(block + tail) = 0;
}

Bytes E1000::receive() {
    constexpr uint8_t end_of_packet = 1 << 1;
    if (std::exchange(interrupts_on_, false)) {
        at(imc) = UINT32_MAX;
    }
    returned_ = frame_start_;
    while (incoming_.is_done(incoming_.next)) {
        volatile Ring::Descriptor& descriptor = incoming_[incoming_.next];
        const Bytes buffer = incoming_.buffer(incoming_.next++);
        const bool is_last = (descriptor.status & end_of_packet) != 0;
        const size_t size = descriptor.length;
        const bool is_good = size <= buffer.size() && (!is_last || descriptor.errors == 0);
        is_good ? joiner_.add(buffer.first(size)) : joiner_.spoil();
        descriptor.status = 0;
        if (is_last) {
            frame_start_ = incoming_.next;
            if (const Bytes frame = joiner_.take(); !frame.empty()) {
                return frame;
            }
            returned_ = frame_start_;
        }
    }
    return {};
}

MutableBytes E1000::begin_frame() {
    while (sent_ != outgoing_.next && outgoing_.is_done(sent_)) {
        sent_++;
    }
    // A tail that caught up with the head would mean an empty ring.
    return outgoing_.next - sent_ == outgoing_.size - 1 ? MutableBytes{}
                                                        : outgoing_.buffer(outgoing_.next);
}

void E1000::send_frame(size_t size) {
    constexpr uint8_t last_with_checksum_and_report = 1 << 0 | 1 << 1 | 1 << 3;
    volatile Ring::Descriptor& descriptor = outgoing_[outgoing_.next++];
    descriptor.length = size;
    descriptor.command = last_with_checksum_and_report;
    descriptor.status = 0;
}

void E1000::flush() {
    // Release: the card uses the buffers once it sees a new tail.
    std::atomic_thread_fence(std::memory_order_release);
    if (std::exchange(outgoing_.published, outgoing_.next) != outgoing_.next) {
        at(transmit_ring + size_t{tail}) = outgoing_.next % outgoing_.size;
    }
    if (std::exchange(incoming_.published, returned_) != returned_) {
        at(receive_ring + size_t{tail}) = (returned_ - 1) % incoming_.size;
    }
}

/// A frame that arrives after the interrupt causes are cleared sets one again, so the card
/// interrupts as soon as that cause is unmasked.
bool E1000::prepare_to_sleep() {
    constexpr uint32_t frame_received = 1 << 7;
    if (can_interrupt_) {
        at(icr) = UINT32_MAX;
        at(ims) = frame_received;
        (void)uint32_t{at(ctrl)}; // A read waits for the writes before it.
        interrupts_on_ = true;
    }
    return !incoming_.is_done(incoming_.next);
}

/// The 8254x cards are polled. They have only an interrupt pin, and to learn where that leads would
/// take an interpreter for ACPI's bytecode.
Nanoseconds E1000::poll(Nanoseconds now) {
    if (const uint32_t frames = incoming_.next + outgoing_.next;
        std::exchange(frames_seen_, frames) != frames) {
        last_traffic_ = now;
    }
    const bool is_busy = now - last_traffic_ < 10 * millisecond;
    return can_interrupt_ ? never : now + (is_busy ? 100 * microsecond : millisecond);
}

} // namespace barempi::nic
