// Names and bits are those of Intel's manual for the 8254x family, chapters 3, 13 and 14, and of
// the data sheets of the 82576 and the I210, chapters 7 and 8.
#include "libnic/pci/e1000.h"

#include "libnic/phy.h"

#include <stdexcept>
#include <thread>

namespace barempi::nic {
namespace {

enum Register : size_t {
    ctrl = 0x0000,
    status = 0x0008,
    mdic = 0x0020,
    icr = 0x00c0,
    ims = 0x00d0,
    imc = 0x00d8,
    rctl = 0x0100,
    tctl = 0x0400,
    rxpbsize = 0x2404,
    receive_ring = 0x2800,
    txpbsize = 0x3404,
    transmit_ring = 0x3800,
    ral = 0x5400,
    rah = 0x5404,
    fextnvm11 = 0x5bbc,
    receive_queue = 0xc000,
    transmit_queue = 0xe000,
};

enum RingRegister : size_t {
    base_low = 0,
    base_high = 4,
    length = 8,
    srrctl = 0xc,
    head = 0x10,
    tail = 0x18,
    dctl = 0x28
};

/// In a descriptor's second word. An advanced one for receiving has it in the lowest bit.
constexpr uint64_t descriptor_done = uint64_t{1} << 32;
constexpr uint32_t link_up = 1 << 1;

void pause() {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
}

} // namespace

E1000::Ring::Ring(DeviceAccess& access, size_t first_register, uint32_t descriptors,
                  size_t bytes_each)
    : block(first_register), size(descriptors), buffer_size(bytes_each),
      memory(access.allocate_dma(size * (sizeof(Descriptor) + buffer_size))) {
    for (uint32_t index = 0; index < size; index++) {
        fill(index, 0);
    }
}

volatile E1000::Ring::Descriptor& E1000::Ring::operator[](uint32_t count) const {
    return reinterpret_cast<volatile Descriptor*>(memory.bytes.data())[count % size];
}

MutableBytes E1000::Ring::buffer(uint32_t count) const {
    return memory.bytes.subspan(size * sizeof(Descriptor) + count % size * buffer_size,
                                buffer_size);
}

void E1000::Ring::fill(uint32_t count, uint64_t word) const {
    (*this)[count].address = memory.physical + (buffer(count).data() - memory.bytes.data());
    (*this)[count].word = word;
}

bool E1000::Ring::has(uint32_t count, uint64_t bit) const {
    const bool is_set = ((*this)[count].word & bit) != 0;
    sys::arch::order_for_devices(); // The card sets it when it has finished with the buffer.
    return is_set;
}

bool E1000::drives(const PciDevice& card) {
    return card.vendor() == 0x8086 && IntelModel::find(card.device());
}

E1000::E1000(DeviceAccess& access, PciDevice card)
    : card_(card), model_(*IntelModel::find(card.device())),
      largest_frame_(model_.has(IntelModel::jumbo_frames) ? jumbo_frame_size : standard_frame_size),
      incoming_(access, has_queues() ? receive_queue : receive_ring, 256, 2048),
      outgoing_(access, has_queues() ? transmit_queue : transmit_ring, 128,
                align_up(largest_frame_, cache_line)) {
    constexpr uint32_t enable = 1 << 1;
    constexpr uint32_t pad_short_frames = 1 << 3;
    constexpr uint32_t collision_fields = 0x3ffff0;
    constexpr uint32_t usual_collision_fields = 0x0f << 4 | 0x40 << 12;
    constexpr uint32_t accept_long_frames = 1 << 5;
    constexpr uint32_t accept_broadcasts = 1 << 15;
    constexpr uint32_t strip_checksum = 1 << 26;
    constexpr uint32_t address_valid = 1U << 31;
    constexpr uint32_t one_advanced_buffer = 1 << 25;
    card.enable();
    registers_ = card.map(0, 0, 128 * kib);
    reset(false);
    // Another system may have left the PHY powered down, or at a fixed speed.
    if ((registers_.read(status) & link_up) == 0 && !model_.has(IntelModel::in_chipset)) {
        reset(true);
        wake_phy();
    }

    const std::array address{registers_.read(ral),
                             registers_.read(rah)}; // The reset has read the EEPROM.
    if ((address[1] & address_valid) == 0) {
        throw std::runtime_error("the Intel network card has no MAC address");
    }
    mac_ = *load<decltype(mac_)>(bytes_of(address));
    if (!model_.has(IntelModel::broken_msi)) {
        card.route_plain_interrupt(interrupt_line);
    }

    if (has_queues()) {
        registers_.write(incoming_.block + srrctl,
                         one_advanced_buffer | incoming_.buffer_size / kib);
    }
    start(outgoing_);
    start(incoming_);
    registers_.write(tctl, (registers_.read(tctl) & ~collision_fields) | usual_collision_fields |
                               pad_short_frames | enable);
    registers_.write(rctl, accept_broadcasts | strip_checksum | enable |
                               (largest_frame_ == jumbo_frame_size ? accept_long_frames : 0));
    pause(); // A queue ignores its tail until it has started.
    registers_.write(incoming_.block + tail, incoming_.size - 1);
}

void E1000::reset(bool phy_too) {
    constexpr uint32_t link_reset = 1 << 3;
    constexpr uint32_t detect_speed_and_link = 1 << 5 | 1 << 6;
    constexpr uint32_t forced_speed_and_duplex = 1 << 11 | 1 << 12;
    constexpr uint32_t device_reset = 1 << 26;
    constexpr uint32_t phy_reset = 1U << 31;
    auto avoid_reset_hang = [&] {
        if (model_.has(IntelModel::hangs_at_reset)) {
            registers_.set_bits(fextnvm11, 1 << 13);
        }
    };
    avoid_reset_hang();
    if (model_.has(IntelModel::keeps_buffer_sizes)) { // As they are when the power comes on.
        registers_.write(rxpbsize, 0x000000a2);
        registers_.write(txpbsize, 0x04000014);
    }
    const uint32_t control = registers_.read(ctrl) & ~phy_reset;
    registers_.write(ctrl, control | device_reset | (phy_too ? phy_reset : 0));
    pause();
    registers_.write(ctrl,
                     (control | detect_speed_and_link) & ~(link_reset | forced_speed_and_duplex));
    pause();
    avoid_reset_hang();
    registers_.write(imc, UINT32_MAX);
}

/// On some models the bit that powers the PHY down outlasts its reset. And QEMU's 82576 negotiates
/// only when it is told to.
void E1000::wake_phy() const {
    constexpr uint32_t control_of_own_phy = 1 << 21 | phy::control << 16;
    constexpr uint32_t write = 1 << 26;
    constexpr uint32_t read = 2 << 26;
    constexpr uint32_t ready = 1 << 28;
    constexpr uint32_t error = 1 << 30;
    registers_.write(mdic, control_of_own_phy | read);
    pause();
    if (const uint32_t answer = registers_.read(mdic); (answer & (ready | error)) == ready) {
        registers_.write(mdic, control_of_own_phy | write | (answer & 0xffff & ~phy::power_down) |
                                   phy::negotiate_anew);
        pause();
    }
}

void E1000::start(Ring& ring) const {
    constexpr uint32_t queue_enable = 1 << 25;
    const Registers block = registers_ + ring.block;
    if (has_queues()) { // The first queue of an 82576 is on after a reset.
        block.write(dctl, 0);
    }
    block.write(base_low, ring.memory.physical);
    block.write(base_high, ring.memory.physical >> 32);
    block.write(length, ring.size * sizeof(Ring::Descriptor));
    block.write(head, 0);
    block.write(tail, 0);
    if (has_queues()) {
        block.write(dctl, queue_enable);
    }
}

bool E1000::has_received() const {
    return incoming_.has(incoming_.next, has_queues() ? 1 : descriptor_done);
}

E1000::Received E1000::decode(uint64_t word) const {
    if (has_queues()) {
        return {word >> 32 & 0xffff, (word & 2) != 0, (word & 1 << 29) != 0};
    }
    // The errors of checksums do not count, since the stack checks those.
    return {word & 0xffff, (word >> 32 & 2) != 0, (word >> 40 & 0x97) != 0};
}

Bytes E1000::receive() {
    if (std::exchange(interrupts_on_, false)) {
        registers_.write(imc, UINT32_MAX);
    }
    returned_ = frame_start_;
    while (has_received()) {
        const auto [size, is_last, has_error] = decode(incoming_[incoming_.next].word);
        const Bytes buffer = incoming_.buffer(incoming_.next);
        size <= buffer.size() && !(is_last && has_error) ? joiner_.add(buffer.first(size))
                                                         : joiner_.spoil();
        incoming_.fill(incoming_.next++, 0);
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
    while (sent_ != outgoing_.next && outgoing_.has(sent_, descriptor_done)) {
        sent_++;
    }
    // A tail that caught up with the head would mean an empty ring.
    return outgoing_.next - sent_ == outgoing_.size - 1 ? MutableBytes{}
                                                        : outgoing_.buffer(outgoing_.next);
}

void E1000::send_frame(size_t size) {
    constexpr uint64_t last_with_checksum_and_report = 1 << 24 | 1 << 25 | 1 << 27;
    const uint64_t advanced_data = 3 << 20 | 1 << 29 | uint64_t{size} << 46;
    outgoing_.fill(outgoing_.next++,
                   size | last_with_checksum_and_report | (has_queues() ? advanced_data : 0));
}

void E1000::flush() {
    if (std::exchange(outgoing_.published, outgoing_.next) != outgoing_.next) {
        registers_.write(outgoing_.block + tail, outgoing_.next % outgoing_.size);
    }
    if (std::exchange(incoming_.published, returned_) != returned_) {
        registers_.write(incoming_.block + tail, (returned_ - 1) % incoming_.size);
    }
}

/// A frame that arrives after the interrupt causes are cleared sets one again, so the card
/// interrupts as soon as that cause is unmasked.
bool E1000::prepare_to_sleep() {
    constexpr uint32_t frame_received = 1 << 7;
    registers_.write(icr, UINT32_MAX);
    registers_.write(ims, frame_received);
    registers_.read(ctrl); // A read waits for the writes before it.
    sys::arch::order_for_devices();
    interrupts_on_ = true;
    return !has_received();
}

LinkState E1000::check_link() {
    constexpr std::array<uint32_t, 4> speeds{10, 100, 1000, 1000};
    constexpr uint32_t at_2500 = 1 << 22;
    const uint32_t bits = registers_.read(status);
    if ((bits & link_up) == 0) {
        return {};
    }
    return {true, model_.has(IntelModel::up_to_2500) && (bits & at_2500) != 0
                      ? 2500
                      : speeds[bits >> 6 & 3]};
}

/// The PHY stays as it is, so the next driver finds a link.
void E1000::stop() {
    registers_.write(imc, UINT32_MAX);
    registers_.write(rctl, 0);
    pause(); // What is queued leaves meanwhile.
    registers_.write(tctl, 0);
    pause();
    card_.forbid_dma();
}

} // namespace barempi::nic
