#include "libemulator/tlb.h"

#include "libsys/kernel.h"

namespace barempi::emulator {
namespace {

constexpr uint64_t largest_tlb_reach = 256 * mib;

constinit bool is_tuning = false;
constinit unsigned main_core = 0;
constinit uint64_t reach = smallest_tlb_reach;

} // namespace

void start_tlb_tuning(const char* const* environment, unsigned core) {
    is_tuning = detect(environment) == Presence::present;
    main_core = core;
}

uint64_t skew_for(unsigned slot) {
    constexpr uint64_t step = 3 * sys::page_size;
    return is_tuning ? (slot % (smallest_tlb_reach / step - 1) + 1) * step : 0;
}

void grow_tlb_for(Range range) {
    const uint64_t wanted = std::min(range.size(), largest_tlb_reach);
    // A core that ranks share is flushed at every switch, and a large TLB makes that slower.
    if (!is_tuning || wanted < reach ||
        sys::kernel::info().cores[main_core].contended.load(std::memory_order_relaxed) != 0) {
        return;
    }
    // Each pass fills the TLB and flushes it, which doubles it. The passes start from the smallest
    // size, because a flush may have shrunk the TLB since the last call.
    for (reach = smallest_tlb_reach; reach <= wanted; reach *= 2) {
        for (uint64_t offset = 0; offset < reach / 4 * 3; offset += sys::page_size) {
            (void)*pointer_to<const volatile char>(range.begin + offset);
        }
        sys::kernel::flush_tlb();
    }
}

} // namespace barempi::emulator
