#include "libnic/pci/pci.h"

#include <stdexcept>
#include <thread>

namespace barempi::nic {
namespace {

enum Register : size_t {
    command = 0x04,
    status = 0x06,
    device_class = 0x0a,
    header_type = 0x0e,
    first_bar = 0x10,
    secondary_bus = 0x19,
    subordinate_bus = 0x1a,
    first_capability = 0x34,
};

enum Command : uint16_t { ports = 1 << 0, memory = 1 << 1, bus_master = 1 << 2, no_pin = 1 << 10 };

constexpr unsigned bar_count = 6;
constexpr uint32_t bar_is_ports = 1 << 0;
constexpr uint32_t bar_is_64_bit = 1 << 2;

constexpr size_t bar_register(unsigned bar) {
    return first_bar + size_t{4} * bar;
}

constexpr uint32_t address_bits(uint32_t bar) {
    return bar & ((bar & bar_is_ports) != 0 ? 0xfffc : 0xfffffff0);
}

} // namespace

std::vector<PciDevice> PciDevice::find_network_cards(DeviceAccess& access,
                                                     const sys::PciInfo& bus) {
    std::vector<PciDevice> cards;
    for (const auto& segment : bus.segments) {
        if (segment.configuration.size() > 0 ||
            (&segment == bus.segments.data() && bus.has_ports)) {
            scan(access, bus, segment, cards);
        }
    }
    Room room{bus.window, bus.has_ports ? Range{0xc000, 0x10000} : Range{}};
    for (const PciDevice& card : cards) {
        card.assign_addresses(room);
    }
    return cards;
}

/// It tries every bus, since only ACPI's bytecode tells which are roots. A bus comes after the
/// bridges that lead to it.
void PciDevice::scan(DeviceAccess& access, const sys::PciInfo& bus,
                     const sys::PciInfo::Segment& segment, std::vector<PciDevice>& cards) {
    constexpr uint16_t ethernet = 0x0200;
    constexpr uint8_t has_more_functions = 0x80;
    constexpr uint8_t bridge_header = 1;
    const Range space = segment.configuration;
    volatile std::byte* mapped = space.size() > 0 ? access.map_registers(space) : nullptr;
    std::vector<Registers> bridges;
    for (uint32_t place = 0; place < (mapped ? space.size() / sys::page_size : 0x10000); place++) {
        const PciDevice found(access, bus,
                              mapped ? Registers::in_memory(mapped + place * sys::page_size)
                                     : Registers::by_selector(place << 8));
        const uint32_t number = segment.first_bus + place / 256;
        const bool is_present = found.is_present();
        const uint8_t header = is_present ? found.config.read<uint8_t>(header_type) : 0;
        if (place % 8 == 0 && (header & has_more_functions) == 0) {
            place += 7;
        }
        if (!is_present) {
            continue;
        }
        found.config.set_bits<uint16_t>(command, no_pin);
        if ((header & ~has_more_functions) == bridge_header) {
            bridges.push_back(found.config);
        } else if (found.config.read<uint16_t>(device_class) == ethernet) {
            cards.push_back(found);
            // UEFI leaves bus mastering off for the bridges that it has not used.
            for (const Registers bridge : bridges) {
                if (bridge.read<uint8_t>(secondary_bus) <= number &&
                    number <= bridge.read<uint8_t>(subordinate_bus)) {
                    bridge.set_bits<uint16_t>(command, memory | bus_master);
                }
            }
        }
    }
}

std::vector<uint8_t> PciDevice::capabilities(uint8_t id) const {
    constexpr uint16_t has_capabilities = 1 << 4;
    constexpr int most = 48; // As many as fit: a list that goes on is a loop.
    std::vector<uint8_t> found;
    if ((config.read<uint16_t>(status) & has_capabilities) != 0) {
        uint8_t at = config.read<uint8_t>(first_capability) & 0xfc;
        for (int count = 0; at != 0 && count < most;
             count++, at = config.read<uint8_t>(at + 1) & 0xfc) {
            if (config.read<uint8_t>(at) == id) {
                found.push_back(at);
            }
        }
    }
    return found;
}

uint64_t PciDevice::bar_address(unsigned bar) const {
    const uint32_t low = config.read(bar_register(bar));
    const bool is_long = (low & (bar_is_ports | bar_is_64_bit)) == bar_is_64_bit;
    return (is_long ? uint64_t{config.read(bar_register(bar + 1))} << 32 : 0) | address_bits(low);
}

/// Only minimal firmware, such as QEMU's for a direct boot, leaves a card without addresses. No
/// other device has any then, so the cards can take them from the start of the window.
void PciDevice::assign_addresses(Room& room) const {
    config.write<uint16_t>(command, no_pin);
    for (unsigned bar = 0; bar < bar_count; bar++) {
        const uint32_t flags = config.read(bar_register(bar));
        const bool is_ports = (flags & bar_is_ports) != 0;
        if (Range& free = is_ports ? room.ports : room.memory; bar_address(bar) == 0) {
            config.write(bar_register(bar), UINT32_MAX);
            const uint32_t mask = address_bits(config.read(bar_register(bar)));
            const uint64_t size = mask & -mask;
            const uint64_t address =
                align_up(free.begin, std::max(size, is_ports ? 4 : sys::page_size));
            const bool has_room = size != 0 && fits(address, size, free.end);
            config.write(bar_register(bar), has_room ? address : 0);
            free.begin = has_room ? address + size : free.begin;
        }
        bar += !is_ports && (flags & bar_is_64_bit) != 0 ? 1 : 0;
    }
}

/// Another system may have put the card to sleep before a restart. Waking may reset its addresses.
void PciDevice::enable() const {
    constexpr uint8_t power_management = 0x01;
    constexpr uint16_t power_state = 3;
    for (const uint8_t at : capabilities(power_management)) {
        if (const auto control = config.read<uint16_t>(at + 4); (control & power_state) != 0) {
            std::array<uint32_t, bar_count> bars{};
            for (unsigned bar = 0; bar < bar_count; bar++) {
                bars[bar] = config.read(bar_register(bar));
            }
            config.write<uint16_t>(at + 4, control & ~power_state);
            std::this_thread::sleep_for(std::chrono::milliseconds(10));
            for (unsigned bar = 0; bar < bar_count; bar++) {
                config.write(bar_register(bar), bars[bar]);
            }
        }
    }
    config.write<uint16_t>(command, memory | bus_master | (bus_->has_ports ? ports : 0));
}

void PciDevice::forbid_dma() const {
    config.write<uint16_t>(command, no_pin);
}

Registers PciDevice::map(unsigned bar, uint64_t offset, uint64_t size) const {
    if (bar >= bar_count || bar_address(bar) == 0) {
        throw std::runtime_error("the network card's registers have no address");
    }
    if ((config.read(bar_register(bar)) & bar_is_ports) != 0) {
        if (!bus_->has_ports) {
            throw std::runtime_error(
                "the network card has only I/O ports, which only a PC can use");
        }
        return Registers::at_ports(bar_address(bar) + offset);
    }
    const bool is_in_window = bus_->window.overlaps({bar_address(bar), bar_address(bar) + 1});
    const uint64_t address = bar_address(bar) + offset + (is_in_window ? bus_->window_offset : 0);
    return Registers::in_memory(access_->map_registers({address, address + size}));
}

bool PciDevice::route_interrupt(unsigned line) const {
    constexpr uint8_t msi_x = 0x11;
    constexpr uint16_t enabled = 1 << 15;
    const auto found = capabilities(msi_x);
    if (found.empty() || bus_->message_address == 0) {
        return false;
    }
    const uint32_t table = config.read(found[0] + 4);
    const Registers entry = map(table & 7, table & ~7U, 16);
    config.write<uint16_t>(found[0] + 2, enabled);
    entry.write(0, bus_->message_address);
    entry.write(4, bus_->message_address >> 32);
    entry.write(8, bus_->first_message + line);
    entry.write(12, 0); // Unmasked.
    return true;
}

void PciDevice::route_plain_interrupt(unsigned line) const {
    constexpr uint8_t msi = 0x05;
    constexpr uint16_t enabled = 1 << 0;
    constexpr uint16_t has_long_address = 1 << 7;
    const auto found = capabilities(msi);
    if (found.empty() || bus_->message_address == 0) {
        return;
    }
    const bool is_long = (config.read<uint16_t>(found[0] + 2) & has_long_address) != 0;
    config.write(found[0] + 4, bus_->message_address);
    config.write(found[0] + 8, 0);
    config.write<uint16_t>(found[0] + (is_long ? 12 : 8), bus_->first_message + line);
    config.write<uint16_t>(found[0] + 2, enabled);
}

} // namespace barempi::nic
