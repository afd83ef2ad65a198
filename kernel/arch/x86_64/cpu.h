// Setting up an x86-64 core, for the board's start-up code.
#pragma once

#include "kernel/machine.h"

namespace barempi::kernel::arch {

namespace vector {
constexpr uint8_t first_device = 0x40;
constexpr uint8_t timer = 0xf0;
constexpr uint8_t wake_up = 0xf1;
constexpr uint8_t spurious = 0xff;
} // namespace vector

/// The boot core calls this once. It checks the processor's features, and builds the interrupt
/// table.
void prepare_processors();
/// Each core calls this to join the kernel's cores, and to set up traps, `syscall` and the vector
/// unit.
void start_this_core(sys::CoreId id);

/// Jumps to `entry` in 32-bit protected mode without paging, with that address in esi and
/// `information` in ebx. The kernel's own root table must be loaded.
extern "C" [[noreturn]] void leave_long_mode(uint32_t entry, uint32_t information);

/// Adds RAM beyond the first 4 GiB, which start.S has mapped, to the direct map.
void extend_direct_map(Physical end);
/// Makes the direct map of a device below 4 GiB uncached.
volatile void* map_registers(Physical address);
/// Maps one uncached range from anywhere. Null if it is too large.
volatile void* map_video_memory(Physical address, uint64_t size);

} // namespace barempi::kernel::arch
