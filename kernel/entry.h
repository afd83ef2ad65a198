// The ways into the portable kernel. None returns: the kernel keeps no state on its stacks, and
// each entry ends by resuming some thread or by halting.
#pragma once

#include "kernel/zones.h"

namespace barempi::kernel {

struct BootFacts {
    RangeSet<64> memory; ///< RAM that nothing uses, which leaves out the kernel and the archive.
    Range archive;
    std::span<const NumaBoundary> numa;
};

[[noreturn]] void boot(BootFacts& facts);

[[noreturn]] void on_call();
[[noreturn]] void on_fault(const sys::Ending& ending);
/// Handles a page fault. If the page is promised, or mapped by now, the thread tries again.
[[noreturn]] void on_missing_page(const sys::Ending& ending);
[[noreturn]] void on_interrupt(unsigned line);
[[noreturn]] void on_timer();
/// Another core has asked for attention, or this one has just started.
[[noreturn]] void on_wake_up();

} // namespace barempi::kernel
