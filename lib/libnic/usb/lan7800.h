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
    bool check_link() override { return has_link(); }

  private:
    void set_up_usb();
    void set_up_filter();
    void start_mac();
};

} // namespace barempi::nic::usb
