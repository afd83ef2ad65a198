#include "kernel/core.h"

#include "kernel/invariant.h"
#include "kernel/space.h"
#include "sys_arch.h"

#include <new>

namespace barempi::kernel {

extern "C" {
/// The start-up code hands these out in the order in which the cores arrive.
alignas(Core::stack_size) std::byte core_stacks[sys::max_cores][Core::stack_size];
}

namespace {

constinit std::array<Core*, sys::max_cores> all_cores{};
constinit unsigned core_count = 0;

// The kernel lock is a test-and-set lock. A ticket lock would stall everyone whenever the next in
// line is a virtual core that is not running.
alignas(cache_line) constinit std::atomic<bool> locked = false;

void reload(Core& core) {
    arch::load_root(core.loaded ? std::optional(core.loaded->pages().root()) : std::nullopt);
}

template <typename Visit> void for_each_core(CoreMask mask, Visit visit) {
    for (; mask != 0; mask &= mask - 1) {
        visit(*all_cores[std::countr_zero(mask)]);
    }
}

} // namespace

Core& join_cores(sys::CoreId id) {
    Core& core = *new (&this_core()) Core;
    lock_kernel();
    const auto index = static_cast<size_t>(id);
    assert_that(index < all_cores.size() && !all_cores[index], "each core has a number of its own");
    core.id = id;
    all_cores[index] = &core;
    core_count++;
    unlock_kernel();
    return core;
}

std::span<Core* const> cores() {
    return {all_cores.data(), core_count};
}

void lock_kernel() {
    Core& core = this_core();
    // Acquire: pairs with the release in unlock_kernel.
    while (locked.load(std::memory_order_relaxed) ||
           locked.exchange(true, std::memory_order_acquire)) {
        // The holder may be waiting for this core. Both orderings pair with reload_cores.
        if (core.must_reload.load(std::memory_order_acquire)) {
            reload(core);
            core.must_reload.store(false, std::memory_order_release);
        }
        sys::arch::relax();
    }
}

void unlock_kernel() {
    locked.store(false, std::memory_order_release);
}

void reload_cores(CoreMask targets) {
    Core& self = this_core();
    const CoreMask others = targets & ~self.mask();
    // Both orderings pair with lock_kernel.
    for_each_core(others,
                  [](Core& core) { core.must_reload.store(true, std::memory_order_release); });
    interrupt_cores(others);
    if (targets != others) {
        reload(self);
    }
    for_each_core(others, [](Core& core) {
        while (core.must_reload.load(std::memory_order_acquire)) {
            sys::arch::relax();
        }
    });
}

void interrupt_cores(CoreMask targets) {
    for_each_core(targets, [](Core& core) { arch::interrupt_core(core.id); });
}

} // namespace barempi::kernel
