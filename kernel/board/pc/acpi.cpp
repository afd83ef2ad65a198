#include "kernel/board/pc/acpi.h"

#include "kernel/log.h"

namespace barempi::kernel::board {
namespace {

constexpr size_t header_size = 36;
constexpr size_t root_pointer_size = 20; // The part that revision 0 has.

/// The direct map reaches 4 GiB this early, and that is where firmware keeps these tables.
Bytes low_memory(uint64_t address, uint64_t size) {
    if (!fits(address, size, 4 * gib)) {
        return {};
    }
    return {static_cast<const std::byte*>(arch::direct_map({address})), size};
}

bool is_intact(Bytes table, std::string_view signature) {
    if (!as_text(table).starts_with(signature)) {
        return false;
    }
    uint8_t sum = 0;
    for (std::byte byte : table) {
        sum += static_cast<uint8_t>(byte);
    }
    return sum == 0;
}

Bytes table_at(uint64_t address) {
    const uint32_t size = load<uint32_t>(low_memory(address, header_size), 4).value_or(0);
    return size >= header_size ? low_memory(address, size) : Bytes{};
}

Bytes find_root_pointer(Physical hint) {
    const Range area = hint.value != 0 ? Range{hint.value, hint.value + 1} : Range{0xe0000, mib};
    for (uint64_t address = area.begin; address < area.end; address += 16) {
        if (is_intact(low_memory(address, root_pointer_size), "RSD PTR ")) {
            return low_memory(address, header_size);
        }
    }
    panic("the firmware has no ACPI tables");
}

Bytes find_table(Bytes root_pointer, std::string_view signature) {
    const uint64_t extended =
        *load<uint8_t>(root_pointer, 15) >= 2 ? *load<uint64_t>(root_pointer, 24) : 0;
    const Bytes root = table_at(extended != 0 ? extended : *load<uint32_t>(root_pointer, 16));
    const size_t step = extended != 0 ? sizeof(uint64_t) : sizeof(uint32_t);
    for (size_t at = header_size; at + step <= root.size(); at += step) {
        Bytes table =
            table_at(extended != 0 ? *load<uint64_t>(root, at) : *load<uint32_t>(root, at));
        if (is_intact(table, signature)) {
            return table;
        }
    }
    return {};
}

void read_cores(Bytes madt, AcpiFacts& facts) {
    struct LocalApic {
        uint8_t type, size, processor, apic_id;
        uint32_t flags;
    };
    size_t at = header_size + 8;
    while (const auto entry = load<LocalApic>(madt, at)) {
        at += std::max<size_t>(entry->size, 2);
        const bool enabled = entry->type == 0 && (entry->flags & 1) != 0;
        if (enabled && entry->apic_id != facts.apic_ids[0] &&
            facts.core_count < facts.apic_ids.size()) {
            facts.apic_ids[facts.core_count++] = entry->apic_id;
        }
    }
}

void read_pci(Bytes mcfg, AcpiFacts& facts) {
    struct Allocation {
        uint64_t base;
        uint16_t segment;
        uint8_t first_bus, last_bus;
    };
    if (auto first = load<Allocation>(mcfg, header_size + 8); first && first->first_bus == 0) {
        facts.pci_configuration = first->base;
        facts.pci_bus_count = first->last_bus + 1;
    }
}

} // namespace

AcpiFacts read_acpi(Physical root_pointer, uint8_t boot_apic_id) {
    constexpr size_t timer_block_offset = 76;
    const Bytes root = find_root_pointer(root_pointer);
    AcpiFacts facts{.apic_ids = {boot_apic_id}};
    read_cores(find_table(root, "APIC"), facts);
    read_pci(find_table(root, "MCFG"), facts);
    facts.timer_port = load<uint32_t>(find_table(root, "FACP"), timer_block_offset).value_or(0);
    if (facts.timer_port == 0) {
        panic("ACPI names no power-management timer, which the clock is measured against");
    }
    return facts;
}

} // namespace barempi::kernel::board
