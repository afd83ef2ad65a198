#include "libnic/pci/virtio_net.h"

#include <stdexcept>

namespace barempi::nic {
namespace {

constexpr size_t frame_header_size = 12; // All zero, as we ask for no offloads, but for this:
constexpr size_t buffer_count_offset = 10;
constexpr uint16_t incoming_queue = 0;
constexpr uint16_t outgoing_queue = 1;
constexpr uint16_t no_vector = 0xffff;

enum Status : uint8_t { acknowledge = 1, driver = 2, driver_ok = 4, features_ok = 8 };
enum class Structure : uint8_t { common = 1, notify = 2, device = 4 };

struct CommonRegisters {
    uint32_t device_feature_select, device_feature, driver_feature_select, driver_feature;
    uint16_t config_vector, queue_count;
    uint8_t status, generation;
    uint16_t queue_select, queue_size, queue_vector, queue_enable, queue_notify_offset;
    uint32_t queue_addresses[6]; // Descriptor, driver and device area: low half, high half.
};

uint8_t find_structure(const PciDevice& card, Structure wanted) {
    constexpr uint8_t vendor_specific = 9;
    for (uint8_t at : card.capabilities(vendor_specific)) {
        if (card.config<uint8_t>(at + 3) == static_cast<uint8_t>(wanted)) {
            return at;
        }
    }
    throw std::runtime_error("the virtio network card is older than VIRTIO 1.0");
}

volatile std::byte* map_structure(const PciDevice& card, Structure wanted) {
    const uint8_t at = find_structure(card, wanted);
    return card.map(card.config<uint8_t>(at + 4), card.config<uint32_t>(at + 8),
                    card.config<uint32_t>(at + 12));
}

/// Returns whether the card merges receive buffers.
bool agree_on_features(volatile CommonRegisters& common) {
    constexpr uint32_t merges_buffers = 1 << 15;
    constexpr std::array<uint32_t, 2> needed{1 << 5, 1 << 0}; // A MAC address; version 1.
    common.status = 0;
    while (common.status != 0) {
    }
    common.status = acknowledge;
    common.status = acknowledge | driver;
    bool offered = true;
    common.device_feature_select = 0;
    const uint32_t optional = common.device_feature & merges_buffers;
    for (uint32_t word = 0; word < needed.size(); word++) {
        common.device_feature_select = word;
        offered = offered && (common.device_feature & needed[word]) != 0;
        common.driver_feature_select = word;
        common.driver_feature = needed[word] | (word == 0 ? optional : 0);
    }
    common.status = acknowledge | driver | features_ok;
    if (!offered || (common.status & features_ok) == 0) {
        throw std::runtime_error("the virtio network card has no MAC address or is too old");
    }
    return optional != 0;
}

/// Returns the queue's place among the notification registers.
template <typename Queue>
uint16_t start_queue(volatile CommonRegisters& common, uint16_t index, const Queue& queue,
                     uint16_t vector) {
    common.queue_select = index;
    if (common.queue_size < Queue::size) {
        throw std::runtime_error("a queue of the virtio network card is shorter than " +
                                 std::to_string(Queue::size));
    }
    common.queue_size = Queue::size;
    common.queue_vector = vector;
    size_t word = 0;
    for (uint64_t address : {queue.descriptor_area(), queue.driver_area(), queue.device_area()}) {
        common.queue_addresses[word++] = static_cast<uint32_t>(address);
        common.queue_addresses[word++] = address >> 32;
    }
    common.queue_enable = 1;
    return common.queue_notify_offset;
}

} // namespace

bool VirtioNet::drives(const PciDevice& card) {
    return card.vendor() == 0x1af4 && (card.device() == 0x1000 || card.device() == 0x1041);
}

VirtioNet::VirtioNet(DeviceAccess& access, PciDevice card)
    : incoming_(access, true), outgoing_(access, false) {
    card.enable();
    auto& common = register_at<CommonRegisters>(map_structure(card, Structure::common), 0);
    merges_buffers_ = agree_on_features(common);
    card.route_interrupt(interrupt_line);

    volatile std::byte* config = map_structure(card, Structure::device);
    for (size_t index = 0; index < mac_.size(); index++) {
        mac_[index] = register_at<uint8_t>(config, index);
    }

    volatile std::byte* notify = map_structure(card, Structure::notify);
    const size_t spacing = card.config<uint32_t>(find_structure(card, Structure::notify) + 16);
    notify_incoming_ =
        &register_at<uint16_t>(notify, spacing * start_queue(common, incoming_queue, incoming_, 0));
    notify_outgoing_ = &register_at<uint16_t>(
        notify, spacing * start_queue(common, outgoing_queue, outgoing_, no_vector));
    common.status = acknowledge | driver | features_ok | driver_ok;

    for (uint16_t index = 0; index < incoming_.size; index++) {
        incoming_.offer(index, incoming_.buffer_size);
    }
    lent_.reserve(incoming_.size);
    for (uint16_t index = 0; index < outgoing_.size; index++) {
        free_outgoing_.push_back(index);
    }
    flush();
}

Bytes VirtioNet::receive() {
    if (interrupts_on_) {
        incoming_.want_interrupts(interrupts_on_ = false);
    }
    for (;;) {
        for (const uint16_t buffer : lent_) {
            incoming_.offer(buffer, incoming_.buffer_size);
        }
        lent_.clear();
        // The card hands over all buffers of a frame at once.
        for (size_t count = 1; lent_.size() < count;) {
            const auto used = incoming_.take_used();
            if (!used) {
                joiner_.take();
                return {};
            }
            const Bytes part = incoming_.buffer(used->buffer).first(used->length);
            if (lent_.empty() && merges_buffers_) {
                count = load<uint16_t>(part, buffer_count_offset).value_or(1);
            }
            lent_.push_back(used->buffer);
            joiner_.add(part);
        }
        if (const Bytes frame = joiner_.take(); frame.size() > frame_header_size) {
            return frame.subspan(frame_header_size);
        }
    }
}

MutableBytes VirtioNet::begin_frame() {
    while (auto used = outgoing_.take_used()) {
        free_outgoing_.push_back(used->buffer);
    }
    return free_outgoing_.empty()
               ? MutableBytes{}
               : outgoing_.buffer(free_outgoing_.back()).subspan(frame_header_size);
}

void VirtioNet::send_frame(size_t size) {
    outgoing_.offer(free_outgoing_.back(), frame_header_size + size);
    free_outgoing_.pop_back();
}

void VirtioNet::flush() {
    if (outgoing_.publish()) {
        *notify_outgoing_ = outgoing_queue;
    }
    if (incoming_.publish()) {
        *notify_incoming_ = incoming_queue;
    }
}

bool VirtioNet::prepare_to_sleep() {
    incoming_.want_interrupts(interrupts_on_ = true);
    return !incoming_.has_used();
}

} // namespace barempi::nic
