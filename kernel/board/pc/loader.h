// What the boot loader tells: QEMU by Xen's PVH protocol, or GRUB by Multiboot2.
#pragma once

#include "kernel/address.h"
#include "kernel/board/pc/screen.h"

namespace barempi::kernel::board {

struct LoaderFacts {
    RangeSet<64> memory; ///< All RAM that the firmware does not keep, in whole pages.
    /// It is 0 if the loader gave none. It may lie in memory that counts as free, so it must be
    /// read before any is allocated.
    Physical root_pointer{};
    Range archive;
    Screen screen;

    /// Reads the loader's information. The arguments are what entries.S found in ebx and eax.
    void read(Physical information, uint32_t signature);
    /// Writes Multiboot2's information, of at most a page, for the next kernel.
    void write(Physical information, Bytes acpi_root) const;
};

} // namespace barempi::kernel::board
