// The node's physical memory, and the page of facts that processes read. Under the kernel lock.
#pragma once

#include "kernel/frame_allocator.h"
#include "kernel/machine.h"

namespace barempi::kernel {

extern sys::NodeInfo node_info;

struct Memory {
    /// Takes over the free RAM. Its lowest ranges must be reachable through `at` already.
    static void start(RangeSet<64>& ram);

    /// Ranks must leave the servers enough to carry their output, and to end their job.
    static bool can_spare(uint64_t size, sys::Priority taker);

    /// A zeroed page.
    static std::optional<Physical> allocate_page();
    /// Frames, not zeroed, for as much of a hole at `address` as one piece can cover.
    static std::optional<FrameRun> allocate_for(UserAddress address, uint64_t size,
                                                sys::Placement placement);
    static void free(FrameRun run);

    static void forget_translations() { arch::forget_translations_everywhere(); }

    static void* at(Physical address) { return arch::direct_map(address); }
    static void zero(FrameRun run) { __builtin_memset(at(run.first), 0, run.size); }
};

} // namespace barempi::kernel
