#include "libnic/pci/pci.h"

#include <stdexcept>

namespace barempi::nic {
namespace {

constexpr size_t command_register = 0x04;
constexpr size_t status_register = 0x06;
constexpr size_t class_register = 0x0b;
constexpr size_t header_type_register = 0x0e;
constexpr size_t capabilities_register = 0x34;

constexpr unsigned bar_count = 6;
constexpr uint32_t bar_is_ports = 1 << 0;
constexpr uint32_t bar_is_64_bit = 1 << 2;
constexpr uint32_t bar_flags = 0xf;

} // namespace

std::vector<PciDevice> PciDevice::find_network_cards(DeviceAccess& access,
                                                     const sys::PciInfo& bus) {
    constexpr uint8_t network_class = 2;
    constexpr uint8_t bridge_header = 1;
    constexpr size_t secondary_bus_register = 0x19;
    std::vector<PciDevice> cards;
    std::vector<uint8_t> numbers(bus.configuration != 0 ? 1 : 0);
    for (size_t next = 0; next < numbers.size(); next++) {
        for (const PciDevice& found : on_bus(access, bus, numbers[next])) {
            const uint8_t behind = found.config<uint8_t>(secondary_bus_register);
            if (found.config<uint8_t>(class_register) == network_class) {
                cards.push_back(found);
            } else if ((found.config<uint8_t>(header_type_register) & 0x7f) == bridge_header &&
                       behind > numbers[next] && behind < bus.bus_count) {
                found.allow_dma();
                numbers.push_back(behind);
            }
        }
    }
    return cards;
}

std::vector<PciDevice> PciDevice::on_bus(DeviceAccess& access, const sys::PciInfo& bus,
                                         uint8_t number) {
    constexpr uint8_t has_more_functions = 0x80;
    const uint64_t address = bus.configuration + number * mib;
    volatile std::byte* space = access.map_registers({address, address + mib});
    std::vector<PciDevice> devices;
    for (size_t slot = 0; slot < 32; slot++) {
        for (size_t function = 0; function < 8; function++) {
            const PciDevice found(access, bus, space + (slot << 15 | function << 12));
            const bool present = found.vendor() != 0xffff;
            if (present) {
                devices.push_back(found);
            }
            if (function == 0 && (!present || (found.config<uint8_t>(header_type_register) &
                                               has_more_functions) == 0)) {
                break;
            }
        }
    }
    return devices;
}

std::vector<uint8_t> PciDevice::capabilities(uint8_t id) const {
    constexpr uint16_t has_capabilities = 1 << 4;
    constexpr int most = 48; // As many as fit: a list that goes on is a loop.
    std::vector<uint8_t> found;
    if ((config<uint16_t>(status_register) & has_capabilities) != 0) {
        uint8_t at = config<uint8_t>(capabilities_register) & 0xfc;
        for (int count = 0; at != 0 && count < most; count++, at = config<uint8_t>(at + 1) & 0xfc) {
            if (config<uint8_t>(at) == id) {
                found.push_back(at);
            }
        }
    }
    return found;
}

uint64_t PciDevice::bar_address(unsigned bar) const {
    const uint32_t low = bar_register(bar);
    const uint64_t high = (low & bar_is_64_bit) != 0 ? bar_register(bar + 1) : 0;
    return high << 32 | (low & ~bar_flags);
}

/// Only minimal firmware (qboot) leaves a card without addresses. No other device has any then, so
/// the card can take them from the start of the window.
void PciDevice::enable() {
    config<uint16_t>(command_register) = 0;
    uint64_t next = bus_->window.begin;
    for (unsigned bar = 0; bar < bar_count; bar++) {
        const uint32_t flags = bar_register(bar);
        if ((flags & bar_is_ports) != 0) {
            continue;
        }
        if (bar_address(bar) == 0) {
            bar_register(bar) = UINT32_MAX;
            if (const uint32_t size = ~(bar_register(bar) & ~bar_flags) + 1; size != 0) {
                next = align_up(next, std::max<uint64_t>(size, sys::page_size)) + size;
                if (next > bus_->window.end) {
                    throw std::runtime_error("the network card's registers find no room");
                }
                bar_register(bar) = next - size;
            }
        }
        bar += (flags & bar_is_64_bit) != 0 ? 1 : 0;
    }
    allow_dma();
}

/// UEFI leaves bus mastering off for the devices and bridges that it has not used.
void PciDevice::allow_dma() const {
    constexpr uint16_t memory_and_bus_master = 1 << 1 | 1 << 2;
    config<uint16_t>(command_register) = config<uint16_t>(command_register) | memory_and_bus_master;
}

volatile std::byte* PciDevice::map(unsigned bar, uint64_t offset, uint64_t size) const {
    if (bar >= bar_count || (bar_register(bar) & bar_is_ports) != 0) {
        throw std::runtime_error("the network card's registers are not in memory");
    }
    const uint64_t address = bar_address(bar) + offset;
    return access_->map_registers({address, address + size});
}

void PciDevice::route_interrupt(unsigned line) const {
    constexpr uint8_t msi_x = 0x11;
    constexpr uint16_t enabled = 1 << 15;
    const auto found = capabilities(msi_x);
    if (found.empty()) {
        throw std::runtime_error("the network card has no MSI-X");
    }
    const uint32_t table = config<uint32_t>(found[0] + 4);
    volatile std::byte* entry = map(table & 7, table & ~7U, 16);
    config<uint16_t>(found[0] + 2) = enabled;
    register_at<uint32_t>(entry, 0) = static_cast<uint32_t>(bus_->message_address);
    register_at<uint32_t>(entry, 4) = bus_->message_address >> 32;
    register_at<uint32_t>(entry, 8) = bus_->first_message + line;
    register_at<uint32_t>(entry, 12) = 0; // Unmasked.
}

bool PciDevice::route_plain_interrupt(unsigned line) const {
    constexpr uint8_t msi = 0x05;
    constexpr uint16_t enabled = 1 << 0;
    constexpr uint16_t has_long_address = 1 << 7;
    const auto found = capabilities(msi);
    if (found.empty()) {
        return false;
    }
    const bool is_long = (config<uint16_t>(found[0] + 2) & has_long_address) != 0;
    config<uint32_t>(found[0] + 4) = static_cast<uint32_t>(bus_->message_address);
    config<uint32_t>(found[0] + 8) = 0;
    config<uint16_t>(found[0] + (is_long ? 12 : 8)) = bus_->first_message + line;
    config<uint16_t>(found[0] + 2) = enabled;
    return true;
}

} // namespace barempi::nic
