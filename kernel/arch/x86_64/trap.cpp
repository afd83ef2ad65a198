// Sorts x86 vectors into the portable kernel's entries.
#include "kernel/arch/x86_64/apic.h"
#include "kernel/arch/x86_64/cpu.h"
#include "kernel/arch/x86_64/instructions.h"
#include "kernel/entry.h"
#include "kernel/log.h"

namespace barempi::kernel::arch {
namespace {

enum Exception : uint64_t {
    divide_error = 0,
    debug = 1,
    breakpoint = 3,
    invalid_opcode = 6,
    double_fault = 8,
    page_fault = 14,
    x87_error = 16,
    machine_check = 18,
    simd_error = 19,
    exception_count = 32,
};

sys::Cause cause_of(uint64_t exception) {
    switch (exception) {
    case divide_error:
    case x87_error:
    case simd_error:
        return sys::Cause::arithmetic;
    case debug:
    case breakpoint:
        return sys::Cause::breakpoint;
    case invalid_opcode:
        return sys::Cause::illegal_instruction;
    default:
        return sys::Cause::bad_address;
    }
}

[[noreturn]] void handle_exception(const Frame& frame) {
    const uint64_t address =
        frame.vector == page_fault ? fault_address() : sys::Ending::unknown_address;
    if (frame.cs != USER_CODE || frame.vector == double_fault || frame.vector == machine_check) {
        panic("exception ", frame.vector, " at ", Hex{frame.rip}, ", address ", Hex{address},
              ", error code ", Hex{frame.error_code});
    }
    on_fault({.cause = cause_of(frame.vector), .address = address, .instruction = frame.rip});
}

} // namespace

/// System V ABI, AMD64 supplement, "DWARF Register Number Mapping".
sys::Registers registers_of(const Frame& frame) {
    return {{frame.rax, frame.rdx, frame.rcx, frame.rbx, frame.rsi, frame.rdi, frame.rbp, frame.rsp,
             frame.r8, frame.r9, frame.r10, frame.r11, frame.r12, frame.r13, frame.r14, frame.r15,
             frame.rip},
            frame.rip,
            frame.rsp};
}

uint64_t tls_of(const Context& context) {
    return context.tls;
}

extern "C" [[noreturn]] void handle_trap(const Frame& frame) {
    if (frame.vector == VECTOR_CALL) {
        on_call();
    }
    if (frame.vector < exception_count) {
        handle_exception(frame);
    }
    if (frame.vector != vector::spurious) {
        apic::end_of_interrupt();
    }
    if (frame.vector == vector::timer) {
        on_timer();
    }
    if (const uint64_t line = frame.vector - vector::first_device; line < sys::interrupt_lines) {
        on_interrupt(line);
    }
    on_wake_up();
}

} // namespace barempi::kernel::arch
