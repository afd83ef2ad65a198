// The kernel's own half of every address space. start.S builds its tables.
#include "kernel/arch/x86_64/cpu.h"
#include "kernel/log.h"
#include "kernel/memory.h"

namespace barempi::kernel::arch {

constexpr unsigned table_entries = 512;

extern "C" {
extern PageEntry kernel_root[table_entries];
extern PageEntry direct_map_gigabytes[table_entries];
extern PageEntry direct_map_large_pages[4 * table_entries];
extern PageEntry video_large_pages[table_entries];
}

void extend_direct_map(Physical end) {
    for (uint64_t gigabyte = 4; gigabyte * gib < end.value; gigabyte++) {
        auto frame = Memory::allocate_page();
        if (!frame) {
            panic("too little memory below 4 GiB");
        }
        auto* table = static_cast<PageEntry*>(direct_map(*frame));
        for (uint64_t index = 0; index < table_entries; index++) {
            table[index] = PageEntry::kernel_large_page({gigabyte * gib + index * large_page_size},
                                                        Backing::owned);
        }
        direct_map_gigabytes[gigabyte] = PageEntry::table(*frame);
    }
}

volatile void* map_registers(Physical address) {
    direct_map_large_pages[address.value / large_page_size] =
        PageEntry::kernel_large_page({align_down(address.value, large_page_size)}, Backing::device);
    load_root(std::nullopt);
    return direct_map(address);
}

volatile void* map_video_memory(Physical address, uint64_t size) {
    constexpr uint64_t last_gigabyte = -gib;
    const uint64_t offset = address.value % large_page_size;
    if (offset + size > gib) {
        return nullptr;
    }
    for (uint64_t done = 0; done < offset + size; done += large_page_size) {
        video_large_pages[done / large_page_size] =
            PageEntry::kernel_large_page({address.value - offset + done}, Backing::device);
    }
    return pointer_to(last_gigabyte + offset);
}

void add_kernel_mappings(Physical root) {
    constexpr unsigned half = table_entries / 2;
    std::copy_n(kernel_root + half, half, static_cast<PageEntry*>(direct_map(root)) + half);
}

void load_root(std::optional<Physical> root) {
    asm volatile("mov %0, %%cr3"
                 :
                 : "r"(root.value_or(image_address(kernel_root)).value)
                 : "memory");
}

/// The processor keeps its instruction cache coherent.
void publish_code(Physical /*first*/, uint64_t /*size*/) {}

} // namespace barempi::kernel::arch
