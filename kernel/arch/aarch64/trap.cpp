// Sorts AArch64 exceptions into the portable kernel's entries (Arm ARM, ESR_EL1).
#include "kernel/core.h"
#include "kernel/entry.h"
#include "kernel/log.h"

namespace barempi::kernel::arch {
namespace {

enum ExceptionClass : uint64_t {
    supervisor_call = 0x15,
    instruction_abort = 0x20,
    misaligned_pc = 0x22,
    data_abort = 0x24,
    misaligned_stack = 0x26,
    floating_point = 0x2c,
    breakpoint = 0x3c,
};

struct Syndrome {
    uint64_t bits = 0;
    uint64_t address = 0;

    Syndrome() { asm volatile("mrs %0, esr_el1; mrs %1, far_el1" : "=r"(bits), "=r"(address)); }

    uint64_t kind() const { return bits >> 26 & 0x3f; }
    uint64_t immediate() const { return bits & 0xffff; }
    bool is_translation_fault() const { return (bits & 0x3c) == 0x04; }
};

sys::Ending ending_of(const Syndrome& syndrome, const Frame& frame) {
    using sys::Cause;
    switch (syndrome.kind()) {
    case instruction_abort:
    case misaligned_pc:
    case data_abort:
        return {Cause::bad_address, 0, syndrome.address, frame.pc};
    case misaligned_stack:
        return {Cause::bad_address, 0, frame.sp, frame.pc};
    case floating_point:
        return {Cause::arithmetic, 1, 0, frame.pc};
    case breakpoint:
        return {Cause::breakpoint, 0, 0, frame.pc};
    default:
        return {Cause::illegal_instruction, 0, 0, frame.pc};
    }
}

} // namespace

sys::Registers registers_of(const Frame& frame) {
    sys::Registers registers{.instruction = frame.pc, .stack = frame.sp, .flags = frame.pstate};
    *std::ranges::copy(frame.x, registers.numbered.begin()).out = frame.sp;
    return registers;
}

void set_registers(Frame& frame, const sys::Registers& registers) {
    constexpr uint64_t conditions = 0xf0000000;
    std::copy_n(registers.numbered.begin(), frame.x.size(), frame.x.begin());
    frame.pc = registers.instruction;
    frame.sp = registers.stack;
    frame.pstate = registers.flags & conditions;
}

void enter_function(Frame& frame, UserAddress function, UserAddress stack) {
    frame.pc = function.value;
    frame.sp = stack.value;
}

/// Returns the TLS pointer as the last thread switch or `set_tls` saved it.
uint64_t tls_of(const Context& context) {
    return context.loose.tls;
}

extern "C" [[noreturn]] void restore_frame(const Frame* frame);

extern "C" [[noreturn]] void handle_user_exception(Frame& frame) {
    const Syndrome syndrome;
    if (syndrome.kind() == supervisor_call) {
        if (syndrome.immediate() == 1) {
            frame.pc = frame.way_back;
            restore_frame(&frame);
        }
        on_call();
    }
    const bool is_abort = syndrome.kind() == data_abort || syndrome.kind() == instruction_abort;
    if (is_abort && syndrome.is_translation_fault()) {
        on_missing_page(ending_of(syndrome, frame));
    }
    on_fault(ending_of(syndrome, frame));
}

extern "C" [[noreturn]] void handle_stray_exception(uint64_t pc) {
    const Syndrome syndrome;
    panic("exception ", Hex{syndrome.bits}, " at ", Hex{pc}, ", address ", Hex{syndrome.address});
}

} // namespace barempi::kernel::arch
