// Intel's gigabit cards of the e1000 and e1000e families, with the legacy descriptors that all of
// them share, and no offloads. Those that are known to have room for them use jumbo frames.
#pragma once

#include "libnic/frame_joiner.h"
#include "libnic/pci/pci.h"

namespace barempi::nic {

class E1000 final : public Nic {
  public:
    static bool drives(const PciDevice& card);
    E1000(DeviceAccess& access, PciDevice card);

    std::array<uint8_t, 6> mac() const override { return mac_; }
    size_t largest_frame() const override { return largest_frame_; }
    Bytes receive() override;
    MutableBytes begin_frame() override;
    void send_frame(size_t size) override;
    void flush() override;
    bool prepare_to_sleep() override;
    Nanoseconds poll(Nanoseconds now) override;

  private:
    /// The card owns the descriptors from its head up to our tail, and descriptor n names buffer n.
    struct Ring {
        struct Descriptor {
            uint64_t address;
            uint16_t length;
            uint8_t unused, command, status, errors;
            uint16_t vlan;
        };

        Ring(DeviceAccess& access, uint32_t descriptors, size_t bytes_each);
        volatile Descriptor& operator[](uint32_t count) const;
        MutableBytes buffer(uint32_t count) const;
        bool is_done(uint32_t count) const;

        uint32_t size;
        size_t buffer_size;
        DmaMemory memory;
        uint32_t next = 0;      ///< Counts the descriptors that we have used.
        uint32_t published = 0; ///< The value of that count when the card was last told.
    };

    volatile uint32_t& at(size_t offset) const { return register_at<uint32_t>(registers_, offset); }
    void reset(const PciDevice& card);
    void start(Ring& ring, size_t block) const;

    volatile std::byte* registers_ = nullptr;
    std::array<uint8_t, 6> mac_{};
    size_t largest_frame_;
    FrameJoiner joiner_;
    Ring incoming_;
    Ring outgoing_;
    // How many receive descriptors the card may reuse: all that were taken, but for a frame that
    // the caller still has.
    uint32_t returned_ = 0;
    uint32_t frame_start_ = 0; // The first descriptor of the frame that is to come next.
    uint32_t sent_ = 0;        // How many transmit descriptors the card has finished.
    bool can_interrupt_ = false;
    bool interrupts_on_ = false;
    uint32_t frames_seen_ = 0;
    Nanoseconds last_traffic_ = 0;
};

} // namespace barempi::nic
