#include "libnic/pci/virtio_pci.h"

#include <stdexcept>

namespace barempi::nic {
namespace {

enum Status : uint8_t { acknowledge = 1, driver = 2, driver_ok = 4, features_ok = 8 };
enum class Structure : uint8_t { common = 1, notify = 2, cause = 3, device = 4 };

constexpr uint64_t version_1 = uint64_t{1} << 32;
/// The device's addresses pass an IOMMU, if there is one. The kernel leaves that off.
constexpr uint64_t access_platform = uint64_t{1} << 33;
constexpr uint16_t no_vector = 0xffff;

namespace modern {
enum Register : size_t {
    device_feature_select = 0,
    device_feature = 4,
    driver_feature_select = 8,
    driver_feature = 12,
    status = 20,
    queue_select = 22,
    queue_size = 24,
    queue_vector = 26,
    queue_enable = 28,
    queue_notify_offset = 30,
    queue_areas = 32,
};
} // namespace modern

namespace legacy {
enum Register : size_t {
    device_features = 0,
    driver_features = 4,
    queue_page = 8,
    queue_size = 12,
    queue_select = 14,
    queue_notify = 16,
    status = 18,
    cause = 19,
    device = 20, // With MSI-X it comes after the next.
    queue_vector = 22,
};
} // namespace legacy

/// Returns where its capability is, or 0.
uint8_t find_structure(const PciDevice& card, Structure wanted) {
    constexpr uint8_t vendor_specific = 9;
    for (uint8_t at : card.capabilities(vendor_specific)) {
        if (card.config.read<uint8_t>(at + 3) == static_cast<uint8_t>(wanted)) {
            return at;
        }
    }
    return 0;
}

Registers map_structure(const PciDevice& card, Structure wanted) {
    const uint8_t at = find_structure(card, wanted);
    if (at == 0) {
        throw std::runtime_error("the virtio card lacks some of its registers");
    }
    return card.map(card.config.read<uint8_t>(at + 4), card.config.read(at + 8),
                    card.config.read(at + 12));
}

} // namespace

VirtioPci::VirtioPci(PciDevice card, uint64_t wanted)
    : card_(card), is_legacy_(find_structure(card, Structure::common) == 0) {
    card.enable();
    common_ = is_legacy_ ? card.map(0, 0, 64) : map_structure(card, Structure::common);
    status_ = common_ + (is_legacy_ ? size_t{legacy::status} : modern::status);
    set_status(0);
    set_status(acknowledge);
    set_status(acknowledge | driver);
    has_messages_ = card.route_interrupt(Nic::interrupt_line);
    if (is_legacy_) {
        features_ = common_.read(legacy::device_features) & wanted;
        common_.write(legacy::driver_features, features_);
        cause_ = common_ + legacy::cause;
        device_ = common_ + legacy::device + (has_messages_ ? 4 : 0);
        return;
    }
    for (uint32_t word = 0; word < 2; word++) {
        common_.write(modern::device_feature_select, word);
        features_ |= uint64_t{common_.read(modern::device_feature)} << 32 * word &
                     (wanted | version_1 | access_platform);
        common_.write(modern::driver_feature_select, word);
        common_.write(modern::driver_feature, features_ >> 32 * word);
    }
    set_status(acknowledge | driver | features_ok);
    if ((status_.read<uint8_t>(0) & features_ok) == 0) {
        throw std::runtime_error("the virtio card insists on a feature that its driver lacks");
    }
    cause_ = map_structure(card, Structure::cause);
    device_ = map_structure(card, Structure::device);
}

/// A reset is over when the status reads as 0.
void VirtioPci::set_status(uint8_t status) const {
    status_.write<uint8_t>(0, status);
    for (int tries = 0; status == 0 && status_.read<uint8_t>(0) != 0; tries++) {
        if (tries == 1'000'000) {
            throw std::runtime_error("the virtio card does not come out of its reset");
        }
    }
}

Virtqueue VirtioPci::open_queue(DeviceAccess& access, uint16_t index, Virtqueue::Shape shape) {
    common_.write<uint16_t>(is_legacy_ ? size_t{legacy::queue_select} : modern::queue_select,
                            index);
    const auto most =
        common_.read<uint16_t>(is_legacy_ ? size_t{legacy::queue_size} : modern::queue_size);
    if (!std::has_single_bit(most) || most < 16) {
        throw std::runtime_error("a queue of the virtio card has " + std::to_string(most) +
                                 " entries");
    }
    Virtqueue queue(access, is_legacy_ ? most : std::min(most, shape.buffers), shape);
    if (has_messages_) {
        common_.write<uint16_t>(is_legacy_ ? size_t{legacy::queue_vector} : modern::queue_vector,
                                index == 0 ? 0 : no_vector);
    }
    if (is_legacy_) {
        common_.write(legacy::queue_page, queue.areas()[0] / sys::page_size);
        doorbells_[index] = common_ + legacy::queue_notify;
        return queue;
    }
    common_.write<uint16_t>(modern::queue_size, queue.size());
    for (size_t offset = modern::queue_areas; const uint64_t address : queue.areas()) {
        common_.write(offset, address);
        common_.write(offset + 4, address >> 32);
        offset += sizeof address;
    }
    common_.write<uint16_t>(modern::queue_enable, 1);
    const size_t spacing = card_.config.read(find_structure(card_, Structure::notify) + 16);
    doorbells_[index] = map_structure(card_, Structure::notify) +
                        spacing * common_.read<uint16_t>(modern::queue_notify_offset);
    return queue;
}

void VirtioPci::start() {
    status_.set_bits<uint8_t>(0, driver_ok);
}

void VirtioPci::clear_interrupt() const {
    if (!has_messages_) {
        cause_.read<uint8_t>(0);
    }
}

void VirtioPci::stop() {
    set_status(0);
    card_.forbid_dma();
}

} // namespace barempi::nic
