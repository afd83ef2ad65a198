#include "libnic/pci/virtio_net.h"

#include <stdexcept>

namespace barempi::nic {
namespace {

// A frame's header is all zero, as we ask for no offloads, but for the number of its buffers.
constexpr size_t buffer_count_offset = 10;
constexpr size_t longest_header = 12;
constexpr uint16_t incoming_queue = 0;
constexpr uint16_t outgoing_queue = 1;

constexpr uint64_t has_mac = 1 << 5;
constexpr uint64_t merges_buffers = 1 << 15;
constexpr uint64_t has_status = 1 << 16;
constexpr uint64_t any_layout =
    1 << 27; // A legacy device takes a header and its frame in one buffer.
constexpr uint64_t has_speed = uint64_t{1} << 63;

} // namespace

bool VirtioNet::drives(const PciDevice& card) {
    return card.vendor() == 0x1af4 && (card.device() == 0x1000 || card.device() == 0x1041);
}

VirtioNet::VirtioNet(DeviceAccess& access, PciDevice card)
    : transport_(card, has_mac | merges_buffers | has_status | any_layout | has_speed),
      merges_buffers_(transport_.has(merges_buffers)),
      header_size_(merges_buffers_ || !transport_.is_legacy() ? longest_header
                                                              : buffer_count_offset),
      incoming_(transport_.open_queue(access, incoming_queue, {256, 1536, true})),
      outgoing_(transport_.open_queue(
          access, outgoing_queue,
          {128, align_up(jumbo_frame_size + longest_header, cache_line), false})) {
    if (!transport_.has(has_mac) || (transport_.is_legacy() && !transport_.has(any_layout))) {
        throw std::runtime_error(
            "the virtio network card has no MAC address, or is from before 2013");
    }
    for (size_t index = 0; index < mac_.size(); index++) {
        mac_[index] = transport_.device().read<uint8_t>(index);
    }
    transport_.start();

    for (uint16_t index = 0; index < incoming_.buffer_count(); index++) {
        incoming_.offer(index, incoming_.buffer(index).size());
    }
    lent_.reserve(incoming_.buffer_count());
    for (uint16_t index = 0; index < outgoing_.buffer_count(); index++) {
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
            incoming_.offer(buffer, incoming_.buffer(buffer).size());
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
        if (const Bytes frame = joiner_.take(); frame.size() > header_size_) {
            return frame.subspan(header_size_);
        }
    }
}

MutableBytes VirtioNet::begin_frame() {
    while (auto used = outgoing_.take_used()) {
        free_outgoing_.push_back(used->buffer);
    }
    return free_outgoing_.empty() ? MutableBytes{}
                                  : outgoing_.buffer(free_outgoing_.back()).subspan(header_size_);
}

void VirtioNet::send_frame(size_t size) {
    outgoing_.offer(free_outgoing_.back(), header_size_ + size);
    free_outgoing_.pop_back();
}

void VirtioNet::flush() {
    if (outgoing_.publish()) {
        transport_.notify(outgoing_queue);
    }
    if (incoming_.publish()) {
        transport_.notify(incoming_queue);
    }
}

bool VirtioNet::prepare_to_sleep() {
    transport_.clear_interrupt();
    incoming_.want_interrupts(interrupts_on_ = true);
    return !incoming_.has_used();
}

LinkState VirtioNet::check_link() {
    enum Field : size_t { status = 6, speed = 12 };
    const bool is_up =
        !transport_.has(has_status) || (transport_.device().read<uint16_t>(status) & 1) != 0;
    const uint32_t megabits =
        is_up && transport_.has(has_speed) ? transport_.device().read(speed) : 0;
    return {is_up, megabits <= INT32_MAX ? megabits : 0};
}

} // namespace barempi::nic
