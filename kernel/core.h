// Per-core state, and the one lock that guards all of the kernel's data.
//
// An application that computes or uses shared memory never enters the kernel, so the lock is rarely
// contended. What is slow (zeroing memory, programming interrupts, switching page tables) happens
// outside it.
#pragma once

#include "kernel/thread.h"
#include "kernel/zones.h"

namespace barempi::kernel {

using CoreMask = uint64_t;
static_assert(sys::max_cores <= 64);

/// The state of one core. It sits at the bottom of that core's kernel stack, which is how
/// `this_core` finds it.
struct Core {
    static constexpr uint64_t stack_size = 16 * kib;

    sys::CoreId id{};
    NumaNode numa_node = NumaNode::any;
    arch::CoreState arch{};

    Thread* running = nullptr;
    Thread* register_owner = nullptr;   ///< Whose vector registers and TLS the processor holds.
    std::array<ThreadQueue, 2> ready{}; ///< By priority.
    DeadlineQueue timed{};              ///< Waiters with a deadline, earliest first.
    AlarmQueue alarms{};                ///< Threads with an alarm, earliest first.
    Thread* charged = nullptr;          ///< The thread to which this core's time is charged.
    Nanoseconds charged_until = 0;      ///< The time up to which it has been charged.
    Nanoseconds slice_end = never;
    /// Until this time, a server that is ready does not preempt the running application.
    Nanoseconds servers_due = 0;
    Nanoseconds timer = never; ///< When the armed timer fires.
    CoreMask to_interrupt = 0; ///< Cores to tell of new work, once the lock is released.

    /// The space whose page tables are loaded. It stays loaded while the core is idle, which saves
    /// refilling the TLB.
    Space* loaded = nullptr;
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

/// Another core may end this core's thread while this one waits for the lock, so the caller must
/// check `running` afterwards.
void lock_kernel();
void unlock_kernel();

/// Returns once the cores have left user mode and reloaded their page tables. They stay out of
/// user mode until the caller unlocks.
void reload_cores(CoreMask targets);
void interrupt_cores(CoreMask targets);

} // namespace barempi::kernel
