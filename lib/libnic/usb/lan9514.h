// The Ethernet half of the LAN9514, on the Pi 3 B.
#pragma once

#include "libnic/usb/microchip.h"

namespace barempi::nic::usb {

class Lan9514 final : public Microchip {
  public:
    static bool drives(const DeviceDescriptor& device) {
        return device.vendor == vendor && device.product == 0xec00;
    }
    Lan9514(Host& host, const Attachment& attachment);

    Bytes unwrap(Bytes& transfer) const override;
    void write_header(MutableBytes header, size_t frame_size) const override;
    LinkState check_link() override;
    std::string_view model() const override { return "LAN9514"; }

  private:
    uint32_t mac_control_ = 0;
};

} // namespace barempi::nic::usb
