// What the boot loader tells: QEMU by Xen's PVH protocol, or GRUB by Multiboot2.
#pragma once

#include "kernel/address.h"
#include "kernel/board/pc/screen.h"

namespace barempi::kernel::board {

struct LoaderFacts {
    struct Memory {
        uint64_t address, size;
        uint32_t type, reserved;
    };

    /// The memory map and ACPI's root pointer may lie in memory that counts as free, so they must
    /// be read before any is allocated.
    std::span<const Memory> memory_map;
    Physical root_pointer{}; ///< It is 0 if the loader gave none.
    Range archive;
    Screen screen;
};

/// Reads the loader's information. The arguments are what entries.S found in ebx and eax.
LoaderFacts ask_loader(Physical information, uint32_t signature);

} // namespace barempi::kernel::board
