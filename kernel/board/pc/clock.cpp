#include "kernel/board/pc/clock.h"

#include "kernel/arch/x86_64/apic.h"
#include "kernel/arch/x86_64/instructions.h"
#include "sys_arch.h"

namespace barempi::kernel::board {
namespace {

constexpr uint64_t reference_hz = 3'579'545;
constexpr uint32_t reference_mask = 0xffffff; // It may have 24 bits only.
constexpr uint32_t measuring_counts = reference_hz / 200;

struct Sample {
    uint64_t ticks;
    uint32_t reference;
    uint32_t apic;
};

/// Reads the three clocks at as nearly one instant as it can. A virtual core may be suspended at
/// any moment, so it keeps the quickest of several tries.
Sample sample(uint16_t port) {
    Sample best{};
    uint64_t best_spread = UINT64_MAX;
    for (int attempt = 0; attempt < 16; attempt++) {
        const uint64_t before = sys::arch::ticks();
        const auto reference = arch::read_port<uint32_t>(port);
        const uint32_t apic = arch::apic::count();
        const uint64_t spread = sys::arch::ticks() - before;
        if (spread < best_spread) {
            best = {before + spread / 2, reference, apic};
            best_spread = spread;
        }
    }
    return best;
}

} // namespace

void calibrate_clocks(uint16_t timer_port, sys::NodeInfo& info) {
    for (;;) {
        arch::apic::start_counting();
        const Sample first = sample(timer_port);
        auto since_first = [&](uint32_t now) { return (now - first.reference) & reference_mask; };
        while (since_first(arch::read_port<uint32_t>(timer_port)) < measuring_counts) {
        }
        const Sample last = sample(timer_port);
        // Suspended for seconds, the core may have missed a wrap of the reference: start again.
        if (last.apic != UINT32_MAX) {
            const Nanoseconds duration = since_first(last.reference) * second / reference_hz;
            info.boot_ticks = first.ticks;
            info.tick_ns_32 = (duration << 32) / (last.ticks - first.ticks);
            arch::apic::set_rate(last.apic - first.apic, duration);
            return;
        }
    }
}

} // namespace barempi::kernel::board
