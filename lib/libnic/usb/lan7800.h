// The LAN7800 within the LAN7515, on the Pi 3 B+.
#pragma once

#include "libnic/usb/microchip.h"

namespace barempi::nic::usb {

class Lan7800 final : public Microchip {
  public:
    static bool drives(const DeviceDescriptor& device) {
        return device.vendor == vendor && device.product == 0x7800;
    }
    Lan7800(Host& host, const Attachment& attachment);

    Bytes unwrap(Bytes& transfer) const override;
    void write_header(MutableBytes header, size_t frame_size) const override;
    LinkState check_link() override;
    std::string_view model() const override { return "LAN7515"; }

  private:
    void set_up_usb();
    void set_up_filter();
    void start_mac();

    bool sends_pause_frames_ = false;
};

} // namespace barempi::nic::usb
