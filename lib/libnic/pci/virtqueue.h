// A split virtqueue (VIRTIO 1.2, section 2.7) in which descriptor n always names buffer n.
#pragma once

#include "libnic/nic.h"

namespace barempi::nic {

template <uint16_t Size, size_t BufferSize> class Virtqueue {
  public:
    static constexpr uint16_t size = Size;
    static constexpr size_t buffer_size = BufferSize;

    struct Used {
        uint32_t buffer;
        uint32_t length;
    };

    Virtqueue(DeviceAccess& access, bool device_writes)
        : memory_(access.allocate_dma(sizeof(Shared))),
          shared_(*reinterpret_cast<Shared*>(memory_.bytes.data())) {
        constexpr uint16_t write_only = 2;
        for (size_t index = 0; index < size; index++) {
            shared_.descriptors[index] = {physical(&shared_.buffers[index]), buffer_size,
                                          device_writes ? write_only : uint16_t{0}, 0};
        }
        want_interrupts(false);
    }

    uint64_t descriptor_area() const { return physical(&shared_.descriptors); }
    uint64_t driver_area() const { return physical(&shared_.available_flags); }
    uint64_t device_area() const { return physical(&shared_.used_flags); }

    MutableBytes buffer(uint16_t index) { return shared_.buffers[index]; }

    void offer(uint16_t index, uint32_t length) {
        shared_.descriptors[index].length = length;
        shared_.available[offered_++ % size] = index;
    }

    /// Shows the device what was offered. Returns whether it wants to be notified of that.
    bool publish() {
        constexpr uint16_t no_notify = 1;
        if (shared_.available_index.load(std::memory_order_relaxed) == offered_) {
            return false;
        }
        // Sequentially consistent: the device clears the flag and then reads the index.
        shared_.available_index.store(offered_);
        return (shared_.used_flags.load() & no_notify) == 0;
    }

    /// Sequentially consistent: the device writes its index and then reads `want_interrupts`.
    bool has_used() const { return shared_.used_index.load() != taken_; }

    std::optional<Used> take_used() {
        if (!has_used()) {
            return std::nullopt;
        }
        const Used used = shared_.used[taken_++ % size];
        return Used{used.buffer % size, std::min<uint32_t>(used.length, buffer_size)};
    }

    void want_interrupts(bool wanted) { shared_.available_flags.store(wanted ? 0 : 1); }

  private:
    struct Descriptor {
        uint64_t address;
        uint32_t length;
        uint16_t flags;
        uint16_t next;
    };

    struct Shared {
        std::array<Descriptor, size> descriptors;

        std::atomic<uint16_t> available_flags;
        std::atomic<uint16_t> available_index;
        std::array<uint16_t, size> available;
        uint16_t used_event;

        alignas(cache_line) std::atomic<uint16_t> used_flags;
        std::atomic<uint16_t> used_index;
        std::array<Used, size> used;
        uint16_t available_event;

        alignas(cache_line) std::array<std::array<std::byte, buffer_size>, size> buffers;
    };

    uint64_t physical(const void* part) const {
        return memory_.physical + (address_of(part) - address_of(&shared_));
    }

    DmaMemory memory_;
    Shared& shared_;
    uint16_t offered_ = 0;
    uint16_t taken_ = 0;
};

} // namespace barempi::nic
