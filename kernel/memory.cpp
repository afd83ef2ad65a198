#include "kernel/memory.h"

#include "kernel/log.h"

namespace barempi::kernel {

constinit sys::NodeInfo node_info{};

namespace {

constinit FrameAllocator frames;

void publish_free_pages() {
    node_info.free_pages.store(frames.free_pages(), std::memory_order_relaxed);
}

std::optional<FrameRun> choose_frames(UserAddress address, uint64_t size,
                                      sys::Placement placement) {
    if (placement == sys::Placement::contiguous) {
        return frames.allocate_contiguous(size);
    }
    size = std::min(size, large_page_size - address.value % large_page_size);
    auto large = size == large_page_size ? frames.allocate_large() : std::nullopt;
    return large ? large : frames.allocate_up_to(size);
}

} // namespace

void Memory::start(RangeSet<64>& ram) {
    if (ram.ranges().empty()) {
        panic("the firmware reports no free memory");
    }
    const uint64_t words = FrameAllocator::words_for(Physical{ram.ranges().back().end});
    auto bitmap = ram.take(align_up(words * sizeof(uint64_t), page_size), page_size);
    if (!bitmap) {
        panic("too little memory to boot");
    }
    zero({Physical{bitmap->begin}, bitmap->size()});
    frames = FrameAllocator({static_cast<uint64_t*>(at(Physical{bitmap->begin})), words});
    for (Range range : ram.ranges()) {
        free({Physical{range.begin}, range.size()});
    }
    node_info.total_pages = frames.free_pages();
}

bool Memory::can_spare(uint64_t size, sys::Priority taker) {
    const uint64_t reserve = std::min(sys::server_reserve, node_info.total_pages * page_size / 8);
    return taker == sys::Priority::server || frames.free_pages() * page_size >= size + reserve;
}

std::optional<Physical> Memory::allocate_page() {
    auto run = allocate_for({}, page_size, sys::Placement::anywhere);
    if (!run) {
        return std::nullopt;
    }
    zero(*run);
    return run->first;
}

std::optional<FrameRun> Memory::allocate_for(UserAddress address, uint64_t size,
                                             sys::Placement placement) {
    auto run = choose_frames(address, size, placement);
    publish_free_pages();
    return run;
}

void Memory::free(FrameRun run) {
    frames.free(run);
    publish_free_pages();
}

} // namespace barempi::kernel
