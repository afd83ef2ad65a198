// Intel's cards of the e1000, e1000e, igb and igc families, with one queue each way and no
// offloads.
#pragma once

#include "libnic/frame_joiner.h"
#include "libnic/pci/intel_models.h"
#include "libnic/pci/pci.h"

namespace barempi::nic {

class E1000 final : public Nic {
  public:
    static bool drives(const PciDevice& card);
    E1000(DeviceAccess& access, PciDevice card);

    std::string_view model() const override { return model_.name; }
    std::array<uint8_t, 6> mac() const override { return mac_; }
    size_t largest_frame() const override { return largest_frame_; }
    Bytes receive() override;
    MutableBytes begin_frame() override;
    void send_frame(size_t size) override;
    void flush() override;
    bool prepare_to_sleep() override;
    LinkState check_link() override;
    void stop() override;

  private:
    /// The card owns the descriptors from its head up to our tail, and descriptor n names buffer n.
    struct Ring {
        /// The meaning of the second word depends on the direction and the model.
        struct Descriptor {
            uint64_t address;
            uint64_t word;
        };

        Ring(DeviceAccess& access, size_t first_register, uint32_t descriptors, size_t bytes_each);
        volatile Descriptor& operator[](uint32_t count) const;
        MutableBytes buffer(uint32_t count) const;
        /// The card may have written over the address too.
        void fill(uint32_t count, uint64_t word) const;
        bool has(uint32_t count, uint64_t bit) const;

        size_t block; ///< Where its registers are.
        uint32_t size;
        size_t buffer_size;
        DmaMemory memory;
        uint32_t next = 0;      ///< Counts the descriptors that we have used.
        uint32_t published = 0; ///< The value of that count when the card was last told.
    };

    struct Received {
        size_t size;
        bool is_last;
        bool has_error;
    };

    bool has_queues() const { return model_.has(IntelModel::queues); }
    void reset(bool phy_too);
    void wake_phy() const;
    void start(Ring& ring) const;
    bool has_received() const;
    Received decode(uint64_t word) const;

    PciDevice card_;
    const IntelModel& model_;
    Registers registers_;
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
    bool interrupts_on_ = false;
};

} // namespace barempi::nic
