// What an AArch64 board and the architecture ask of each other.
#pragma once

#include "kernel/machine.h"

namespace barempi::kernel {

namespace arch {

/// What the boot core was started with. The last two are zeros unless an earlier kernel of ours has
/// started it.
struct BootArguments {
    Physical device_tree;
    Range archive;
    uint64_t seed;
};

/// Where a waiting core has to jump, with its MMU off.
extern "C" const std::byte core_entry[];
extern "C" const std::byte image_end[];

/// Adds RAM or a device's registers to the direct map. What is there already stays as it is.
void map_directly(Range physical, Backing backing);
/// Jumps to a physical address with the MMU and the caches off, and these values in x0 to x3.
[[noreturn]] void leave_kernel_for(Physical entry, std::array<uint64_t, 4> arguments);

inline Range image_range() {
    return {load_address.value, image_address(image_end).value};
}

void start_clock(sys::NodeInfo& info);
/// The timer's interrupt stays raised until this is called.
void stop_timer();

} // namespace arch

namespace board {

/// The boot core comes here from start.S, with its MMU and caches on and on its stack. Only the
/// kernel's image is mapped.
extern "C" [[noreturn]] void board_main(const arch::BootArguments& arguments);
/// Each core calls this to let its timer and the other cores interrupt it.
void start_interrupts(sys::CoreId core);
/// Finds out which interrupt is pending, if any, and enters the kernel for it.
extern "C" [[noreturn]] void take_interrupt();

} // namespace board

} // namespace barempi::kernel
