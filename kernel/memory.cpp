#include "kernel/memory.h"

#include "kernel/core.h"
#include "kernel/log.h"

namespace barempi::kernel {

constinit sys::NodeInfo node_info{};

namespace {

constinit Zones zones;

template <typename Take> std::optional<FrameRun> allocate(NumaNode near, Take take) {
    const auto run = zones.allocate(near, take);
    node_info.free_pages.store(zones.free_pages(), std::memory_order_relaxed);
    return run;
}

std::optional<FrameRun> choose_frames(FrameAllocator& frames, UserAddress address, uint64_t size,
                                      sys::Placement placement) {
    if (placement == sys::Placement::contiguous) {
        return frames.allocate_contiguous(size);
    }
    size = std::min(size, large_page_size - address.value % large_page_size);
    auto large = size == large_page_size ? frames.allocate_large() : std::nullopt;
    return large ? large : frames.allocate_up_to(size);
}

} // namespace

void Memory::start(RangeSet<64>& ram, std::span<const NumaBoundary> numa) {
    if (ram.ranges().empty()) {
        panic("the firmware reports no free memory");
    }
    const uint64_t words = FrameAllocator::words_for(Physical{ram.ranges().back().end});
    auto bitmap = ram.take(align_up(words * sizeof(uint64_t), page_size), page_size);
    if (!bitmap) {
        panic("too little memory to boot");
    }
    zero({Physical{bitmap->begin}, bitmap->size()});
    zones.divide({static_cast<uint64_t*>(at(Physical{bitmap->begin})), words}, numa);
    for (Range range : ram.ranges()) {
        free({Physical{range.begin}, range.size()});
    }
    node_info.total_pages = zones.free_pages();
}

bool Memory::can_spare(uint64_t size, sys::Priority taker) {
    const uint64_t reserve = std::min(sys::server_reserve, node_info.total_pages * page_size / 8);
    return taker == sys::Priority::server || zones.free_pages() * page_size >= size + reserve;
}

std::optional<Physical> Memory::allocate_page() {
    auto run = allocate_for({}, page_size, sys::Placement::anywhere, this_core().numa_node);
    if (!run) {
        return std::nullopt;
    }
    zero(*run);
    return run->first;
}

std::optional<FrameRun> Memory::allocate_for(UserAddress address, uint64_t size,
                                             sys::Placement placement, NumaNode near) {
    return allocate(near, [&](FrameAllocator& frames) {
        return choose_frames(frames, address, size, placement);
    });
}

std::optional<FrameRun> Memory::allocate_from(Physical lowest, uint64_t size) {
    return allocate(NumaNode::any, [&](FrameAllocator& frames) {
        return frames.allocate_contiguous(size, lowest);
    });
}

void Memory::free(FrameRun run) {
    zones.free(run);
    node_info.free_pages.store(zones.free_pages(), std::memory_order_relaxed);
}

} // namespace barempi::kernel
