// The x86-64 types that the portable kernel embeds.
#pragma once

#include "kernel/arch/x86_64/constants.h"
#include "kernel/arch/x86_64/page_entry.h"

namespace barempi::kernel::arch {

inline void* direct_map(Physical address) {
    return pointer_to(DIRECT_MAP + address.value);
}

inline Physical direct_map_address(const void* pointer) {
    return {address_of(pointer) - DIRECT_MAP};
}

inline Physical image_address(const void* pointer) {
    return {address_of(pointer) - KERNEL_BASE};
}

/// What the processor and traps.S push on every entry.
struct Frame {
    uint64_t rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15;
    uint64_t vector, error_code;
    uint64_t rip, cs, rflags, rsp, ss;
};

/// A thread's registers. A trap from user mode pushes them straight into `frame`.
struct Context {
    /// In XSAVE's standard format the state of AVX-512, the last that we enable, ends here.
    static constexpr size_t vector_state_size = 2688;

    Context(UserAddress entry, UserAddress stack, uint64_t argument);

    uint64_t instruction() const { return frame.rip; }
    uint64_t call_number() const { return frame.rax; }
    std::array<uint64_t, 5> call_arguments() const {
        return {frame.rdi, frame.rsi, frame.rdx, frame.r10, frame.r8};
    }
    void set_result(int64_t result) { frame.rax = result; }
    /// Sends a Linux call to the process's handler, which finds every register as `syscall` left
    /// it, with the return address in rcx.
    void reflect_to(UserAddress handler) { frame.rip = handler.value; }
    /// Takes the thread back to its call's instruction.
    void undo_call() { frame.rip -= 2; }

    alignas(64) std::array<std::byte, vector_state_size> vector_state{};
    Frame frame{};
    uint64_t kernel_stack = 0; ///< traps.S finds it just past the frame.
    uint64_t tls = 0;
};

static_assert((Context::vector_state_size + sizeof(Frame)) % 16 == 0,
              "the processor aligns the stack before it pushes a frame");

struct [[gnu::packed]] TaskState {
    uint32_t reserved;
    uint64_t frame_end; ///< RSP0
    std::array<uint32_t, 6> unused;
    uint64_t emergency_stack; ///< IST1
    std::array<uint16_t, 29> more_unused;
    uint16_t io_bitmap;
};

static_assert(sizeof(TaskState) == 104);

struct CoreState {
    uint64_t user_stack; ///< Scratch for the `syscall` entry.
    TaskState task;
    std::array<uint64_t, 7> descriptors;
    uint32_t apic_id;
    alignas(16) std::array<std::byte, 2 * kib> emergency_stack;
};

static_assert(offsetof(CoreState, user_stack) == CORE_USER_STACK);
static_assert(offsetof(CoreState, task) + offsetof(TaskState, frame_end) == CORE_FRAME_END);

} // namespace barempi::kernel::arch
