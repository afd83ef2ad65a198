// A split virtqueue (VIRTIO 1.2, section 2.7) in which descriptor n always names buffer n. Its
// parts lie as a legacy device expects them.
#pragma once

#include "libnic/nic.h"
#include "sys_arch.h"

namespace barempi::nic {

class Virtqueue {
  public:
    struct Used {
        uint32_t buffer;
        uint32_t length;
    };

    struct Shape {
        uint16_t buffers;
        size_t buffer_size;
        bool device_writes;
    };

    /// `size` is a power of two. There are no more buffers than that.
    Virtqueue(DeviceAccess& access, uint16_t size, Shape shape)
        : size_(size), buffer_count_(std::min(shape.buffers, size)),
          buffer_size_(shape.buffer_size),
          memory_(access.allocate_dma(buffers_offset() + buffer_count_ * buffer_size_)) {
        constexpr uint16_t write_only = 2;
        for (uint16_t index = 0; index < buffer_count_; index++) {
            at<Descriptor>(0)[index] = {memory_.physical + buffers_offset() + index * buffer_size_,
                                        0, shape.device_writes ? write_only : uint16_t{0}, 0};
        }
        want_interrupts(false);
    }

    uint16_t size() const { return size_; }
    uint16_t buffer_count() const { return buffer_count_; }
    /// The addresses of the descriptors, and of the driver's and the device's area.
    std::array<uint64_t, 3> areas() const {
        return {memory_.physical, memory_.physical + available_offset_,
                memory_.physical + used_offset_};
    }

    MutableBytes buffer(uint16_t index) const {
        return memory_.bytes.subspan(buffers_offset() + index * buffer_size_, buffer_size_);
    }

    void offer(uint16_t index, uint32_t length) {
        at<Descriptor>(0)[index].length = length;
        at<uint16_t>(available_offset_ + sizeof(Head))[offered_++ & (size_ - 1)] = index;
    }

    /// Shows the device what was offered. Returns whether it wants to be notified of that.
    bool publish() {
        constexpr uint16_t no_notify = 1;
        if (available().index.load(std::memory_order_relaxed) == offered_) {
            return false;
        }
        sys::arch::order_for_devices();
        // Sequentially consistent: the device clears the flag and then reads the index.
        available().index.store(offered_);
        return (used().flags.load() & no_notify) == 0;
    }

    /// Sequentially consistent: the device writes its index and then reads `want_interrupts`.
    bool has_used() const { return used().index.load() != taken_; }

    std::optional<Used> take_used() {
        if (!has_used()) {
            return std::nullopt;
        }
        sys::arch::order_for_devices();
        const Used next = at<Used>(used_offset_ + sizeof(Head))[taken_++ & (size_ - 1)];
        return Used{next.buffer & (buffer_count_ - 1),
                    std::min<uint32_t>(next.length, buffer_size_)};
    }

    void want_interrupts(bool wanted) { available().flags.store(wanted ? 0 : 1); }

  private:
    struct Descriptor {
        uint64_t address;
        uint32_t length;
        uint16_t flags;
        uint16_t next;
    };

    /// It starts each of the two rings, and a word that we do not use ends them.
    struct Head {
        std::atomic<uint16_t> flags;
        std::atomic<uint16_t> index;
    };

    template <typename T> T* at(size_t offset) const {
        return reinterpret_cast<T*>(memory_.bytes.data() + offset);
    }
    Head& available() const { return *at<Head>(available_offset_); }
    Head& used() const { return *at<Head>(used_offset_); }
    size_t buffers_offset() const {
        return align_up(used_offset_ + sizeof(Head) + size_ * sizeof(Used) + 2, cache_line);
    }

    uint16_t size_;
    uint16_t buffer_count_;
    size_t buffer_size_;
    size_t available_offset_ = size_ * sizeof(Descriptor);
    size_t used_offset_ =
        align_up(available_offset_ + sizeof(Head) + size_ * sizeof(uint16_t) + 2, sys::page_size);
    DmaMemory memory_;
    uint16_t offered_ = 0;
    uint16_t taken_ = 0;
};

} // namespace barempi::nic
