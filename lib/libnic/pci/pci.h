// Devices on PCI and PCI Express (PCI Local Bus 3.0, chapter 6).
#pragma once

#include "libnic/nic.h"
#include "libnic/pci/registers.h"

namespace barempi::nic {

class PciDevice {
  public:
    /// Returns the Ethernet controllers on all buses. It gives addresses to those that the firmware
    /// left without, and keeps every other device from interrupting.
    static std::vector<PciDevice> find_network_cards(DeviceAccess& access, const sys::PciInfo& bus);

    uint16_t vendor() const { return config.read<uint16_t>(0); }
    uint16_t device() const { return config.read<uint16_t>(2); }
    /// Where the capabilities with this id are in the configuration space.
    std::vector<uint8_t> capabilities(uint8_t id) const;

    /// Wakes the device, and lets it answer and do DMA.
    void enable() const;
    void forbid_dma() const;
    Registers map(unsigned bar, uint64_t offset, uint64_t size) const;
    /// Makes MSI-X entry 0 raise one of the kernel's interrupt lines. Returns false if the device
    /// or the machine cannot do that, and the device then has only its pin.
    [[nodiscard]] bool route_interrupt(unsigned line) const;
    /// Does the same by MSI.
    void route_plain_interrupt(unsigned line) const;

    Registers config;

  private:
    /// What is left to give to cards.
    struct Room {
        Range memory, ports;
    };

    PciDevice(DeviceAccess& access, const sys::PciInfo& bus, Registers space)
        : config(space), access_(&access), bus_(&bus) {}

    static void scan(DeviceAccess& access, const sys::PciInfo& bus,
                     const sys::PciInfo::Segment& segment, std::vector<PciDevice>& cards);
    bool is_present() const { return vendor() != 0xffff && vendor() != 0; }
    void assign_addresses(Room& room) const;
    uint64_t bar_address(unsigned bar) const;

    DeviceAccess* access_;
    const sys::PciInfo* bus_;
};

} // namespace barempi::nic
