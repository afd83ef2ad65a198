#include "kernel/board/pc/cores.h"

#include "kernel/arch/x86_64/apic.h"
#include "kernel/arch/x86_64/cpu.h"
#include "kernel/arch/x86_64/instructions.h"
#include "kernel/log.h"
#include "kernel/scheduler.h"
#include "sys_arch.h"

namespace barempi::kernel::board {

extern "C" const std::byte trampoline[], trampoline_end[];

namespace {

constinit std::array<Acpi::Processor, sys::max_cores> chosen{};
constinit unsigned chosen_count = 0;
constinit std::atomic<unsigned> cores_started = 1;
/// The boot core keeps writing its time-stamp counter here while the others start.
constinit std::atomic<uint64_t> boot_core_ticks = 0;

std::span<const Acpi::Processor> in_use() {
    return {chosen.data(), chosen_count};
}

/// Firmware may leave the cores' counters apart. This core reads its own before and after a reading
/// of the boot core's, and changes it if that does not lie between the two.
void follow_boot_cores_clock() {
    const auto fenced_ticks = [] {
        asm volatile("mfence; lfence" : : : "memory");
        return sys::arch::ticks();
    };
    for (int attempt = 0; attempt < 16; attempt++) {
        const uint64_t before = fenced_ticks();
        uint64_t theirs = boot_core_ticks;
        for (int changes = 0; changes < 2; sys::arch::relax()) { // The first may be from before.
            const uint64_t latest = boot_core_ticks;
            changes += std::exchange(theirs, latest) != latest ? 1 : 0;
        }
        const uint64_t after = fenced_ticks();
        if (before <= theirs && theirs <= after) {
            return;
        }
        arch::write_msr(arch::Msr::time_stamp, sys::arch::ticks() + theirs - after);
    }
}

} // namespace

void reset_cores(std::span<const Acpi::Processor> processors) {
    for (const Acpi::Processor& processor : processors) {
        if (processor.apic_id <= arch::apic::highest_id() && chosen_count < chosen.size()) {
            chosen[chosen_count++] = processor;
        }
    }
    if (chosen_count < processors.size()) {
        log("only ", chosen_count, " of the machine's ", processors.size(), " cores are used");
    }
    stop_cores();
}

void stop_cores() {
    for (const Acpi::Processor& processor : in_use().subspan(1)) {
        arch::apic::send_init(processor.apic_id);
    }
}

/// All cores start at once. One that is running already ignores a further start-up signal.
void start_cores(sys::NodeInfo& info) {
    std::copy(trampoline, trampoline_end, static_cast<std::byte*>(arch::direct_map({TRAMPOLINE})));
    const Nanoseconds deadline = now() + 10 * second;
    Nanoseconds next_signal = 0;
    // Acquire: pairs with the increment in board_secondary_main.
    while (cores_started.load(std::memory_order_acquire) < chosen_count) {
        if (now() > deadline) {
            panic("only ", cores_started.load(), " of ", chosen_count, " cores have started");
        }
        if (now() > next_signal) {
            for (const Acpi::Processor& processor : in_use().subspan(1)) {
                arch::apic::send_startup(processor.apic_id, {TRAMPOLINE});
            }
            next_signal = now() + 10 * millisecond;
        }
        asm volatile("mfence; lfence" : : : "memory");
        boot_core_ticks = sys::arch::ticks();
    }
    for (size_t index = 0; index < chosen_count; index++) {
        const NumaNode node = cores()[index]->numa_node = chosen[index].node;
        info.whole_cores += chosen[index].is_further_thread ? 0 : 1;
        info.numa_nodes +=
            std::ranges::count(in_use().first(index), node, &Acpi::Processor::node) == 0 ? 1 : 0;
    }
}

extern "C" [[noreturn]] void board_secondary_main() {
    // By the tables, and not by the order of arrival: the same core always gets the same number.
    const auto place = std::ranges::find(in_use(), arch::apic::own_id(), &Acpi::Processor::apic_id);
    arch::start_this_core(sys::CoreId{static_cast<uint32_t>(place - in_use().begin())});
    follow_boot_cores_clock();
    cores_started.fetch_add(1, std::memory_order_release);
    arch::idle();
}

} // namespace barempi::kernel::board
