// Broadcom's GENET v5, the Ethernet of the Pi 4, with its default queue each way and no offloads.
// Its descriptors are registers, and its DMA does not see the caches.
#pragma once

#include "libnic/phy.h"

namespace barempi::nic {

class Genet final : public Nic {
  public:
    Genet(DeviceAccess& access, uint64_t physical, std::array<uint8_t, 6> mac);

    std::string_view model() const override { return "GENET"; }
    std::array<uint8_t, 6> mac() const override { return mac_; }
    Bytes receive() override;
    MutableBytes begin_frame() override;
    void send_frame(size_t size) override;
    void flush() override;
    bool prepare_to_sleep() override;
    LinkState check_link() override;
    void stop() override;

  private:
    /// Descriptor n names buffer n. The card and we each count frames, in 16 bits.
    struct Ring {
        size_t descriptors; ///< Where they are among the registers.
        DmaMemory memory;
        uint16_t first = 0;     ///< The count that goes with descriptor 0.
        uint16_t next = 0;      ///< Ours.
        uint16_t published = 0; ///< Ours, as the card was last told.
        uint16_t cards = 0;     ///< The card's, as it was last read.

        size_t index(uint16_t count) const;
        size_t descriptor(uint16_t count) const;
        MutableBytes buffer(uint16_t count) const;
    };

    uint32_t read(size_t offset) const;
    void write(size_t offset, uint32_t value);
    void change(size_t offset, uint32_t clear, uint32_t set);
    void pulse(size_t offset, uint32_t bits);
    void reset();
    void set_up_filter();
    void start(Ring& ring);
    bool has_received();
    uint16_t read_phy(unsigned index);

    volatile std::byte* registers_;
    std::array<uint8_t, 6> mac_;
    Ring incoming_;
    Ring outgoing_;
    uint16_t returned_ = 0; // All frames that were taken, but for one that the caller still has.
    phy::Negotiated negotiated_;
    bool interrupts_on_ = false;
};

} // namespace barempi::nic
