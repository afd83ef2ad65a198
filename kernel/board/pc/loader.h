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

    /// These two lie in memory that counts as free.
    std::span<const Memory> memory_map;
    Physical root_pointer{}; ///< ACPI's, or 0.
    Range archive;
    Screen screen;
};

/// From what entries.S found in ebx and eax.
LoaderFacts ask_loader(Physical information, uint32_t signature);

} // namespace barempi::kernel::board
