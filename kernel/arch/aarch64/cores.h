// Starting and stopping the other cores, by PSCI or through a spin table.
#pragma once

#include "kernel/arch/aarch64/cpu.h"

namespace barempi::kernel::arch {

/// The instruction with which the firmware's PSCI is called, if it has one.
enum class Conduit : uint8_t { none, smc, hvc };

struct Processor {
    uint64_t affinity = 0;
    uint64_t release_address = 0; ///< That of its word in a spin table, or 0 if PSCI starts it.
};

uint64_t own_affinity();

/// Joins the boot core, and notes the others. Those beyond `most` are halted for good.
void adopt_processors(std::span<const Processor> all, Conduit conduit, unsigned most);
uint64_t affinity_of(sys::CoreId core);
void start_cores();

/// Does `board::hand_over`.
[[noreturn]] void hand_over(Physical kernel, Range archive, Physical device_tree);
/// A core calls this when another has interrupted it. During a hand-over it does not return.
void leave_if_asked();

/// Returns if the firmware has no PSCI.
void reset_by_psci();
[[noreturn]] void halt();

} // namespace barempi::kernel::arch
