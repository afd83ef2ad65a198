// What the two Ethernet chips of the Pi 3 have in common: 32-bit registers behind vendor requests,
// a PHY behind two of those, and several frames to a transfer.
#pragma once

#include "libnic/phy.h"
#include "libnic/usb/adapter.h"

namespace barempi::nic::usb {

class Microchip : public Adapter {
  public:
    static constexpr uint16_t vendor = 0x0424;

    size_t transfer_size() const override { return largest_transfer; }
    size_t header_size() const override { return 8; }

  protected:
    /// The PHY's data register follows `phy_access`.
    Microchip(Host& host, const Attachment& attachment, uint16_t phy_access)
        : Adapter(attachment), host_(host), phy_access_(phy_access) {}

    uint32_t read(uint16_t address);
    void write(uint16_t address, uint32_t value);
    void set_bits(uint16_t address, uint32_t bits) { write(address, read(address) | bits); }
    /// Throws TransferError if the bits of `mask` do not come to be `wanted` within a second.
    void await(uint16_t address, uint32_t mask, uint32_t wanted = 0);
    /// Writes the MAC address. Its last two bytes go to the register `high`, with `flags`, and the
    /// others to the next register.
    void write_mac(uint16_t high, uint32_t flags = 0);

    uint16_t read_phy(unsigned index);
    void write_phy(unsigned index, uint16_t value);
    void negotiate(uint16_t offer);
    phy::Negotiated negotiated();

    /// Cuts a frame out of a transfer that starts with its header. `size` counts its checksum,
    /// which is left out. A size that makes no sense ends the transfer.
    static Bytes cut_frame(Bytes& transfer, size_t header_size, size_t size);

  private:
    Host& host_;
    uint16_t phy_access_;
};

} // namespace barempi::nic::usb
