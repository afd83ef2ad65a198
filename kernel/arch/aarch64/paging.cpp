// TLBs and the instruction cache. The kernel has tables of its own, under TTBR1_EL1. All processes
// share address-space id 0, and only their entries are not global.
#include "kernel/machine.h"

namespace barempi::kernel::arch {

extern "C" const PageEntry empty_root[];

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
