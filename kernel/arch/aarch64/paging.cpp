// The direct map, TLBs and the instruction cache. The kernel has tables of its own, under
// TTBR1_EL1. All processes share address-space id 0, and only their entries are not global.
#include "kernel/arch/aarch64/cpu.h"
#include "kernel/log.h"

namespace barempi::kernel::arch {

extern "C" {
extern const PageEntry empty_root[], identity_root[];
extern PageEntry kernel_gigabytes[];
[[noreturn]] void leave_with_mmu_off(uint64_t x0, uint64_t x1, uint64_t x2, uint64_t x3,
                                     uint64_t entry);
}

namespace {

using Table = std::array<PageEntry, 512>;

/// Each end of a range needs up to two.
alignas(page_size) constinit std::array<Table, 64> spare_tables{};
constinit size_t tables_taken = 0;

PageEntry* table_under(PageEntry& entry) {
    if (!entry.present()) {
        if (tables_taken == spare_tables.size()) {
            panic("the memory map has too many ranges");
        }
        entry = PageEntry::table(image_address(&spare_tables[tables_taken++]));
    }
    return pointer_to<PageEntry>(KERNEL_BASE + entry.address().value - load_address.value);
}

} // namespace

/// It maps no more than it is asked to, since the processor reads normal memory speculatively.
void map_directly(Range physical, Backing backing) {
    if (physical.end > KERNEL_BASE - DIRECT_MAP) {
        panic("the kernel cannot reach the address ", Hex{physical.end});
    }
    const uint64_t end = align_up(physical.end, page_size);
    for (uint64_t address = align_down(physical.begin, page_size); address < end;) {
        PageEntry* table = kernel_gigabytes;
        for (unsigned level = 2;; level--) {
            const uint64_t span = page_size << (9 * level);
            PageEntry& entry = table[address / span % Table().size()];
            if (!entry.present() && address % span == 0 && end - address >= span) {
                entry = PageEntry::kernel_leaf({address}, backing, level);
            }
            if (entry.present() && entry.is_leaf(level)) {
                address = align_up(address + 1, span);
                break;
            }
            table = table_under(entry);
        }
    }
    asm volatile("dsb ishst; isb" : : : "memory");
}

void leave_kernel_for(Physical entry, std::array<uint64_t, 4> arguments) {
    load_root(image_address(identity_root));
    leave_with_mmu_off(arguments[0], arguments[1], arguments[2], arguments[3], entry.value);
}

void add_kernel_mappings(Physical /*root*/) {}

/// This loads the empty table and flushes first, because the TLB must never hold entries of two
/// processes for one address.
void load_root(std::optional<Physical> root) {
    asm volatile("msr ttbr0_el1, %0; isb; dsb ish; tlbi aside1, xzr; dsb nsh"
                 :
                 : "r"(image_address(empty_root).value)
                 : "memory");
    if (root) {
        asm volatile("msr ttbr0_el1, %0" : : "r"(root->value));
    }
    asm volatile("isb" : : : "memory");
}

void forget_translations_everywhere() {
    asm volatile("dsb ishst; tlbi aside1is, xzr; dsb ish; isb" : : : "memory");
}

/// The instruction cache is indexed by virtual address, so all of it has to go.
void publish_code(Physical first, uint64_t size) {
    for (uint64_t line = align_down(first.value, cache_line); line < first.value + size;
         line += cache_line) {
        asm volatile("dc cvau, %0" : : "r"(direct_map({line})) : "memory");
    }
    asm volatile("dsb ish; ic ialluis; dsb ish; isb" : : : "memory");
}

} // namespace barempi::kernel::arch
