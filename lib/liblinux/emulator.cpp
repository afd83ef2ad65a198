#include "liblinux/emulator.h"

#include "liblinux/linux.h"

namespace barempi::liblinux::emulator {
namespace {

constexpr uint64_t smallest_reach = 64 * sys::page_size;
constexpr uint64_t largest_reach = 256 * mib;

constinit bool present = false;
constinit uint64_t reach = smallest_reach;

} // namespace

void detect() {
    present = sys::arch::is_emulated();
}

uint64_t skew_for(unsigned slot) {
    constexpr uint64_t step = 3 * sys::page_size;
    return present ? (slot % (smallest_reach / step - 1) + 1) * step : 0;
}

void widen_tlb_for(Range range) {
    const uint64_t wanted = std::min(range.size(), largest_reach);
    // A core that ranks share is flushed at every turn, and a large TLB makes that slower.
    if (!present || wanted < reach ||
        sys::kernel::info().cores[own_cores().main()].contended.load(std::memory_order_relaxed) !=
            0) {
        return;
    }
    // From the smallest size on, as a flush may have shrunk it since.
    for (reach = smallest_reach; reach <= wanted; reach *= 2) {
        for (uint64_t offset = 0; offset < reach / 4 * 3; offset += sys::page_size) {
            (void)*pointer_to<const volatile char>(range.begin + offset);
        }
        sys::kernel::flush_tlb();
    }
}

} // namespace barempi::liblinux::emulator
