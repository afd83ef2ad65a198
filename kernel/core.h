// Per-core state, and the one lock that guards all of the kernel's data.
//
// A rank that is computing or passing messages never enters the kernel, so the lock is cold. What
// is slow (zeroing memory, programming interrupts, switching page tables) happens outside it.
#pragma once

#include "kernel/thread.h"

namespace barempi::kernel {

using CoreMask = uint64_t;
static_assert(sys::max_cores <= 64);

/// Sits at the bottom of its core's kernel stack, which is how the core finds it.
struct Core {
    static constexpr uint64_t stack_size = 16 * kib;

    sys::CoreId id{};
    arch::CoreState arch{};

    Thread* running = nullptr;
    Thread* register_owner = nullptr;   ///< Whose vector registers and TLS the processor holds.
    std::array<ThreadQueue, 2> ready{}; ///< By priority.
    DeadlineQueue timed{};              ///< Waiters with a deadline, earliest first.
    Thread* charged = nullptr;          ///< Whose time this core has been spending,
    Nanoseconds charged_until = 0;      ///< and up to when that is booked.
    Nanoseconds slice_end = never;
    Nanoseconds servers_due = 0; ///< A server that is ready leaves a rank running until then.
    Nanoseconds timer = never;   ///< When the armed timer fires.
    CoreMask to_interrupt = 0;   ///< Cores to tell of new work, once the lock is released.

    Space* loaded = nullptr; ///< Stays while the core is idle, which saves refilling the TLB.
    bool stale_translations = false;
    std::atomic<bool> must_reload = false;

    CoreMask mask() const { return CoreMask{1} << static_cast<unsigned>(id); }
    uint64_t stack_top() const { return address_of(this) + stack_size; }
};

inline Core& this_core() {
    return *pointer_to<Core>(align_down(address_of(__builtin_frame_address(0)), Core::stack_size));
}

/// Adds the calling core, which runs on a stack of `core_stacks`. The boot core is number 0, and
/// once all have joined, their numbers have no gaps.
Core& join_cores(sys::CoreId id);
std::span<Core* const> cores();

/// Another core may end this one's thread while it waits here: look at `running` afterwards.
void lock_kernel();
void unlock_kernel();

/// Returns once the cores have left user mode and reloaded their page tables. They stay out of
/// user mode until the caller unlocks.
void reload_cores(CoreMask targets);
void interrupt_cores(CoreMask targets);

} // namespace barempi::kernel
