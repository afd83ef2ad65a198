// virtio-net (VIRTIO 1.2, section 5.1), with jumbo frames and no offloads.
#pragma once

#include "libnic/frame_joiner.h"
#include "libnic/pci/virtio_pci.h"

namespace barempi::nic {

class VirtioNet final : public Nic {
  public:
    static bool drives(const PciDevice& card);
    VirtioNet(DeviceAccess& access, PciDevice card);

    std::string_view model() const override { return "virtio-net"; }
    std::array<uint8_t, 6> mac() const override { return mac_; }
    size_t largest_frame() const override {
        return merges_buffers_ ? jumbo_frame_size : standard_frame_size;
    }
    Bytes receive() override;
    MutableBytes begin_frame() override;
    void send_frame(size_t size) override;
    void flush() override;
    bool prepare_to_sleep() override;
    LinkState check_link() override;
    void stop() override { transport_.stop(); }

  private:
    VirtioPci transport_;
    bool merges_buffers_; // A frame may take several.
    size_t header_size_;  // Of what comes before each frame.
    Virtqueue incoming_;
    Virtqueue outgoing_;
    std::array<uint8_t, 6> mac_{};
    FrameJoiner joiner_;
    std::vector<uint16_t> lent_; // The buffers of the frame that `receive` gave last.
    std::vector<uint16_t> free_outgoing_;
    bool interrupts_on_ = false;
};

} // namespace barempi::nic
