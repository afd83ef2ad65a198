// The AArch64 types that the portable kernel embeds.
#pragma once

#include "kernel/arch/aarch64/page_entry.h"

namespace barempi::kernel::arch {

inline void* direct_map(Physical address) {
    return pointer_to(DIRECT_MAP + address.value);
}

inline Physical direct_map_address(const void* pointer) {
    return {address_of(pointer) - DIRECT_MAP};
}

/// start.S sets it.
extern "C" const Physical load_address;

inline Physical image_address(const void* pointer) {
    return load_address + (address_of(pointer) - KERNEL_BASE);
}

/// What traps.S saves on every entry.
struct alignas(16) Frame {
    std::array<uint64_t, 31> x;
    uint64_t sp, pc, pstate;
    /// The address to which a Linux call returns. The thread can read it as TPIDRRO_EL0.
    uint64_t way_back;
    uint64_t kernel_stack;
};

static_assert(offsetof(Frame, sp) == FRAME_LINK + 8 && offsetof(Frame, pc) == FRAME_PC &&
              offsetof(Frame, way_back) == FRAME_WAY_BACK &&
              offsetof(Frame, kernel_stack) == FRAME_KERNEL_STACK);

/// The registers that a trap leaves in the processor. They are saved only when the core switches
/// threads.
struct alignas(16) LooseRegisters {
    std::array<std::array<uint64_t, 2>, 32> vectors;
    uint64_t fpcr, fpsr, tls;
};

/// A thread's registers. A trap from user mode stores them straight into `frame`.
struct Context {
    Context(UserAddress entry, UserAddress stack, uint64_t argument) {
        frame.pc = entry.value;
        frame.sp = stack.value;
        frame.x[0] = argument;
    }

    uint64_t instruction() const { return frame.pc; }
    uint64_t call_number() const { return frame.x[8]; }
    std::array<uint64_t, 5> call_arguments() const {
        return {frame.x[0], frame.x[1], frame.x[2], frame.x[3], frame.x[4]};
    }
    void set_result(int64_t result) { frame.x[0] = result; }
    /// Sends a Linux call to the process's handler. A Linux call keeps every register but x0, so
    /// the handler has none free for a jump back, and ends with `svc #1` instead.
    void reflect_to(UserAddress handler) {
        frame.way_back = std::exchange(frame.pc, handler.value);
    }
    /// Takes the thread back to its call's instruction.
    void undo_call() { frame.pc -= 4; }

    Frame frame{}; ///< A PSTATE of 0 is user mode with interrupts on.
    LooseRegisters loose{};
};

struct CoreState {};

} // namespace barempi::kernel::arch
