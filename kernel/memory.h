// The node's physical memory, and the page of facts that processes read. The kernel lock guards
// both.
#pragma once

#include "kernel/machine.h"
#include "kernel/zones.h"

namespace barempi::kernel {

extern sys::NodeInfo node_info;

struct Memory {
    /// Takes over the free RAM. Its lowest ranges must be reachable through `at` already.
    static void start(RangeSet<64>& ram, std::span<const NumaBoundary> numa);

    /// Whether a process of that priority may take `size` bytes. Applications must leave a reserve,
    /// with which the servers can still serve and end them.
    static bool can_spare(uint64_t size, sys::Priority taker);

    /// Allocates one page near this core, and zeroes it.
    static std::optional<Physical> allocate_page();
    /// Allocates contiguous frames for the first part of an unmapped range at `address`, and does
    /// not zero them. It takes a large page where one fits.
    static std::optional<FrameRun> allocate_for(UserAddress address, uint64_t size,
                                                sys::Placement placement, NumaNode near);
    static std::optional<FrameRun> allocate_from(Physical lowest, uint64_t size);
    static void free(FrameRun run);

    static void forget_translations() { arch::forget_translations_everywhere(); }

    static void* at(Physical address) { return arch::direct_map(address); }
    static void zero(FrameRun run) { __builtin_memset(at(run.first), 0, run.size); }
};

} // namespace barempi::kernel
