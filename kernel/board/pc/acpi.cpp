#include "kernel/board/pc/acpi.h"

#include <numeric>
#include <tuple>

namespace barempi::kernel::board {
namespace {

constexpr size_t header_size = 36;
constexpr uint32_t enabled = 1;

/// A field that the entry is too short for is 0.
template <typename T> T field(Bytes entry, size_t offset) {
    return load<T>(entry, offset).value_or(0);
}

bool adds_up(Bytes bytes) {
    return std::accumulate(bytes.begin(), bytes.end(), uint8_t{0},
                           [](uint8_t sum, std::byte byte) -> uint8_t {
                               return sum + static_cast<uint8_t>(byte);
                           }) == 0;
}

Bytes table_at(Acpi::Memory memory, uint64_t address) {
    const auto size = field<uint32_t>(memory(address, header_size), 4);
    return size >= header_size && size <= 16 * mib ? memory(address, size) : Bytes{};
}

Bytes find_root_pointer(Acpi::Memory memory, uint64_t hint) {
    constexpr size_t first_revision_size = 20;
    const Range area = hint != 0 ? Range{hint, hint + 1} : Range{0xe0000, mib};
    for (uint64_t address = area.begin; address < area.end; address += 16) {
        const Bytes found = memory(address, header_size);
        if (as_text(found).starts_with("RSD PTR ") && adds_up(found.first(first_revision_size))) {
            return found;
        }
    }
    return {};
}

} // namespace

std::optional<std::string_view> Acpi::read(Memory memory, uint64_t root_pointer, BootCore boot) {
    const Bytes pointer = find_root_pointer(memory, root_pointer);
    if (pointer.empty()) {
        return "the firmware has no ACPI tables";
    }
    put(root, pointer);
    const uint64_t extended = field<uint8_t>(pointer, 15) >= 2 ? field<uint64_t>(pointer, 24) : 0;
    const Bytes list = table_at(memory, extended != 0 ? extended : field<uint32_t>(pointer, 16));
    if (!as_text(list).starts_with(extended != 0 ? "XSDT" : "RSDT")) {
        return "ACPI's list of tables is malformed, or lies above 4 GiB";
    }

    processors_[0].apic_id = boot.apic_id;
    processor_count_ = 1;
    // In this order, since SRAT speaks of the processors of APIC.
    constexpr std::array<std::pair<std::string_view, std::string_view>, 5> wanted{{
        {"APIC", "ACPI's table of processors (APIC) is malformed"},
        {"SRAT", "ACPI's table of NUMA nodes (SRAT) is malformed"},
        {"MCFG", "ACPI's table of PCI buses (MCFG) is malformed"},
        {"FACP", "ACPI's table of fixed hardware (FACP) is malformed"},
        {"DMAR", "ACPI's table of IOMMUs (DMAR) is malformed"},
    }};
    const size_t step = extended != 0 ? sizeof(uint64_t) : sizeof(uint32_t);
    for (const auto& [name, complaint] : wanted) {
        bool is_found = false;
        for (size_t at = header_size; !is_found && at + step <= list.size(); at += step) {
            const uint64_t address =
                extended != 0 ? field<uint64_t>(list, at) : field<uint32_t>(list, at);
            is_found = as_text(memory(address, name.size())) == name;
            const Bytes table = is_found ? table_at(memory, address) : Bytes{};
            if (is_found && (table.empty() || !read_table(table))) {
                return complaint;
            }
            doubtful_table = adds_up(table) ? doubtful_table : name;
        }
        if (!is_found && name == "APIC") {
            return "ACPI has no table of processors (APIC) below 4 GiB";
        }
    }
    order_processors(boot.thread_bits);
    std::ranges::sort(std::span(numa_).first(numa_count_), {}, &NumaBoundary::begin);
    return std::nullopt;
}

/// Returns false if the table is malformed.
bool Acpi::read_table(Bytes table) {
    const std::string_view name = as_text(table.first(4));
    if (name == "APIC") {
        return for_each_entry(table, header_size + 8, [&](Bytes entry) { take_processor(entry); });
    }
    if (name == "SRAT") {
        return for_each_entry(table, header_size + 12, [&](Bytes entry) { take_affinity(entry); });
    }
    if (name == "DMAR") {
        return read_iommus(table);
    }
    name == "MCFG" ? read_segments(table) : read_timer(table);
    return table.size() >= header_size + 8;
}

/// Each entry starts with a byte for its type and one for its size.
template <typename Visit> bool Acpi::for_each_entry(Bytes table, size_t first, Visit visit) {
    size_t at = first;
    while (at < table.size()) {
        const auto size = field<uint8_t>(table, at + 1);
        if (size < 2 || !fits(at, size, table.size())) {
            return false;
        }
        visit(table.subspan(at, size));
        at += size;
    }
    return at == table.size();
}

/// Firmware may list a processor in both forms.
void Acpi::take_processor(Bytes entry) {
    enum Type : uint8_t { apic = 0, x2apic = 9 };
    const auto type = field<uint8_t>(entry, 0);
    const uint32_t id = type == apic ? field<uint8_t>(entry, 3) : field<uint32_t>(entry, 4);
    const auto flags = field<uint32_t>(entry, type == apic ? 4 : 8);
    if (((type == apic && id != 0xff) || (type == x2apic && id != UINT32_MAX)) &&
        (flags & enabled) != 0 && processor_count_ < processors_.size() &&
        std::ranges::count(known(), id, &Processor::apic_id) == 0) {
        processors_[processor_count_] = {.apic_id = id,
                                         .place = static_cast<uint16_t>(processor_count_)};
        processor_count_++;
    }
}

void Acpi::take_affinity(Bytes entry) {
    enum Type : uint8_t { apic, memory, x2apic };
    const auto type = field<uint8_t>(entry, 0);
    const auto assign = [&](uint32_t id, uint32_t node) {
        if (const auto found = std::ranges::find(known(), id, &Processor::apic_id);
            found != known().end()) {
            found->node = NumaNode{node};
        }
    };
    if (type == apic && (field<uint32_t>(entry, 4) & enabled) != 0) {
        assign(field<uint8_t>(entry, 3),
               (field<uint32_t>(entry, 8) & ~0xffU) | field<uint8_t>(entry, 2));
    } else if (type == x2apic && (field<uint32_t>(entry, 12) & enabled) != 0) {
        assign(field<uint32_t>(entry, 8), field<uint32_t>(entry, 4));
    } else if (type == memory && (field<uint32_t>(entry, 28) & enabled) != 0 &&
               field<uint64_t>(entry, 16) != 0 && field<uint64_t>(entry, 8) >> 52 == 0 &&
               numa_count_ < numa_.size()) {
        numa_[numa_count_++] = {{field<uint64_t>(entry, 8)}, NumaNode{field<uint32_t>(entry, 2)}};
    }
}

/// PCI Firmware Specification 3.2, section 4.1.2. An entry's address is that of bus 0, even if its
/// buses start later.
void Acpi::read_segments(Bytes table) {
    constexpr size_t entry_size = 16;
    auto* next = segments.begin();
    for (size_t at = header_size + 8; at + entry_size <= table.size() && next != segments.end();
         at += entry_size) {
        const auto base = field<uint64_t>(table, at);
        const auto first = field<uint8_t>(table, at + 10);
        const auto last = field<uint8_t>(table, at + 11);
        if (base != 0 && base >> 52 == 0 && base % mib == 0 && first <= last) {
            *next++ = {{base + first * mib, base + (last + 1) * mib}, first};
        }
    }
}

/// The extended field counts if it names a port.
void Acpi::read_timer(Bytes table) {
    constexpr size_t timer_block = 76;
    constexpr size_t extended_timer_block = 208;
    constexpr uint8_t port_space = 1;
    const auto extended = field<uint64_t>(table, extended_timer_block + 4);
    const bool is_extended =
        extended != 0 && field<uint8_t>(table, extended_timer_block) == port_space;
    const uint64_t port = is_extended ? extended : field<uint32_t>(table, timer_block);
    timer_port = port <= UINT16_MAX ? port : 0;
}

/// Intel's VT-d specification, chapter 8. Here types and sizes have two bytes each.
bool Acpi::read_iommus(Bytes table) {
    constexpr uint16_t hardware_unit = 0;
    auto* next = iommus.begin();
    size_t at = header_size + 12;
    while (at < table.size() && field<uint16_t>(table, at + 2) >= 4) {
        if (field<uint16_t>(table, at) == hardware_unit && next != iommus.end()) {
            *next++ = field<uint64_t>(table, at + 8);
        }
        at += field<uint16_t>(table, at + 2);
    }
    return at == table.size();
}

void Acpi::order_processors(unsigned thread_bits) {
    for (Processor& processor : known()) {
        processor.is_further_thread =
            std::ranges::any_of(known().first(processor.place), [&](const Processor& earlier) {
                return earlier.apic_id >> thread_bits == processor.apic_id >> thread_bits;
            });
    }
    const NumaNode boot_node = processors_[0].node;
    std::ranges::sort(known(), {}, [&](const Processor& each) {
        return std::tuple(each.is_further_thread, each.node != boot_node, each.node, each.place);
    });
}

} // namespace barempi::kernel::board
