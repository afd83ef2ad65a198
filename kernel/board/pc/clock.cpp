#include "kernel/board/pc/clock.h"

#include "kernel/arch/x86_64/apic.h"
#include "kernel/arch/x86_64/instructions.h"
#include "kernel/arch/x86_64/processor.h"
#include "kernel/log.h"
#include "sys_arch.h"

namespace barempi::kernel::board {
namespace {

constexpr uint32_t reference_mask = 0xffffff; // ACPI's timer may have 24 bits only.

/// A counter whose rate is known: ACPI's timer, or else the time-stamp counter, slowed down.
struct Reference {
    static constexpr unsigned slowing = 1024;

    uint16_t port;
    uint64_t hz;

    uint32_t read() const {
        return port != 0 ? arch::read_port<uint32_t>(port) : sys::arch::ticks() / slowing;
    }
};

/// Recent firmware may name a timer that it has turned off.
Reference choose_reference(uint16_t port) {
    const Reference timer{port, 3'579'545};
    const uint32_t first = timer.read();
    for (int tries = 0; port != 0 && tries < 10'000; tries++) {
        if (timer.read() != first) {
            return timer;
        }
    }
    if (arch::stated_tick_rate() == 0) {
        panic("the clock cannot be measured: ACPI's timer is missing or does not count, and the "
              "processor does not tell its rate");
    }
    return {0, arch::stated_tick_rate() / Reference::slowing};
}

struct Sample {
    uint64_t ticks;
    uint32_t reference;
    uint32_t apic;
};

/// Reads the three clocks at as nearly one instant as it can. A virtual core may be suspended at
/// any moment, so it keeps the quickest of several tries.
Sample sample(Reference clock) {
    Sample best{};
    uint64_t best_spread = UINT64_MAX;
    for (int attempt = 0; attempt < 16; attempt++) {
        const uint64_t before = sys::arch::ticks();
        const uint32_t reference = clock.read();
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
    const Reference clock = choose_reference(timer_port);
    for (;;) {
        arch::apic::start_counting();
        const Sample first = sample(clock);
        auto since_first = [&](uint32_t now) { return (now - first.reference) & reference_mask; };
        while (since_first(clock.read()) < clock.hz / 200) {
        }
        const Sample last = sample(clock);
        // Suspended for seconds, the core may have missed a wrap of the reference: start again.
        if (last.apic != UINT32_MAX) {
            const Nanoseconds duration = since_first(last.reference) * second / clock.hz;
            info.boot_ticks = first.ticks;
            info.tick_ns_32 = (duration << 32) / (last.ticks - first.ticks);
            arch::apic::set_rate(last.apic - first.apic, duration);
            return;
        }
    }
}

} // namespace barempi::kernel::board
