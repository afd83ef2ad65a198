// virtio-net over PCI (VIRTIO 1.2, sections 4.1 and 5.1), with jumbo frames and no offloads.
#pragma once

#include "libnic/frame_joiner.h"
#include "libnic/pci/pci.h"
#include "libnic/pci/virtqueue.h"

namespace barempi::nic {

class VirtioNet final : public Nic {
  public:
    static bool drives(const PciDevice& card);
    VirtioNet(DeviceAccess& access, PciDevice card);

    std::array<uint8_t, 6> mac() const override { return mac_; }
    size_t largest_frame() const override {
        return merges_buffers_ ? jumbo_frame_size : standard_frame_size;
    }
    Bytes receive() override;
    MutableBytes begin_frame() override;
    void send_frame(size_t size) override;
    void flush() override;
    bool prepare_to_sleep() override;

  private:
    std::array<uint8_t, 6> mac_{};
    Virtqueue<256, 1536> incoming_;
    Virtqueue<128, align_up(jumbo_frame_size + 12, cache_line)> outgoing_;
    bool merges_buffers_ = false; // A frame may take several.
    FrameJoiner joiner_;
    volatile uint16_t* notify_incoming_ = nullptr;
    volatile uint16_t* notify_outgoing_ = nullptr;
    std::vector<uint16_t> lent_; // The buffers of the frame that `receive` gave last.
    std::vector<uint16_t> free_outgoing_;
    bool interrupts_on_ = false;
};

} // namespace barempi::nic
