// How a virtio device is set up over PCI (VIRTIO 1.2, section 4.1), by the modern interface or else
// by the legacy one.
#pragma once

#include "libnic/pci/pci.h"
#include "libnic/pci/virtqueue.h"

namespace barempi::nic {

class VirtioPci {
  public:
    /// Resets the device, and accepts those of the `wanted` features that it offers.
    VirtioPci(PciDevice card, uint64_t wanted);

    bool is_legacy() const { return is_legacy_; }
    bool has(uint64_t feature) const { return (features_ & feature) != 0; }
    /// The registers of its own kind of device.
    Registers device() const { return device_; }

    /// Only queue 0 interrupts.
    Virtqueue open_queue(DeviceAccess& access, uint16_t index, Virtqueue::Shape shape);
    void start();
    void notify(uint16_t index) const { doorbells_[index].write<uint16_t>(0, index); }
    /// Lowers the device's pin, if it uses that.
    void clear_interrupt() const;
    void stop();

  private:
    void set_status(uint8_t status) const;

    PciDevice card_;
    bool is_legacy_;
    bool has_messages_ = false;
    uint64_t features_ = 0;
    Registers common_, status_, cause_, device_;
    std::array<Registers, 2> doorbells_;
};

} // namespace barempi::nic
