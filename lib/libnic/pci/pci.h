// PCI Express devices through the memory-mapped configuration space (PCI Local Bus 3.0, chapter 6).
#pragma once

#include "libnic/nic.h"

#include <vector>

namespace barempi::nic {

template <typename T> volatile T& register_at(volatile std::byte* base, size_t offset) {
    return *reinterpret_cast<volatile T*>(base + offset);
}

class PciDevice {
  public:
    /// The network controllers on the root bus, and behind its bridges.
    static std::vector<PciDevice> find_network_cards(DeviceAccess& access, const sys::PciInfo& bus);

    uint16_t vendor() const { return config<uint16_t>(0); }
    uint16_t device() const { return config<uint16_t>(2); }

    template <typename T> volatile T& config(size_t offset) const {
        return register_at<T>(config_, offset);
    }

    /// Where the capabilities with this id are in the configuration space.
    std::vector<uint8_t> capabilities(uint8_t id) const;

    /// Gives addresses to the memory ranges that the firmware left without, and allows DMA.
    void enable();
    volatile std::byte* map(unsigned bar, uint64_t offset, uint64_t size) const;
    /// Makes MSI-X entry 0 raise one of the kernel's interrupt lines.
    void route_interrupt(unsigned line) const;
    /// Does the same by MSI. Returns false if the device does not have that.
    [[nodiscard]] bool route_plain_interrupt(unsigned line) const;

  private:
    PciDevice(DeviceAccess& access, const sys::PciInfo& bus, volatile std::byte* config)
        : access_(&access), bus_(&bus), config_(config) {}

    static std::vector<PciDevice> on_bus(DeviceAccess& access, const sys::PciInfo& bus,
                                         uint8_t number);
    void allow_dma() const;
    volatile uint32_t& bar_register(unsigned bar) const { return config<uint32_t>(0x10 + 4 * bar); }
    uint64_t bar_address(unsigned bar) const;

    DeviceAccess* access_;
    const sys::PciInfo* bus_;
    volatile std::byte* config_;
};

} // namespace barempi::nic
