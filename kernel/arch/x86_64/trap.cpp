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
    if (frame.vector == machine_check) {
        panic("machine check: the processor or its memory reports a hardware error");
    }
    if (frame.cs != USER_CODE || frame.vector == double_fault) {
        panic("exception ", frame.vector, " at ", Hex{frame.rip}, ", address ", Hex{address},
              ", error code ", Hex{frame.error_code});
    }
    const bool is_float = frame.vector == x87_error || frame.vector == simd_error;
    const sys::Ending ending{cause_of(frame.vector), is_float ? 1 : 0, address, frame.rip};
    constexpr uint64_t was_present = 1;
    if (frame.vector == page_fault && (frame.error_code & was_present) == 0) {
        on_missing_page(ending);
    }
    on_fault(ending);
}

/// System V ABI, AMD64 supplement, "DWARF Register Number Mapping".
constexpr std::array numbered{&Frame::rax, &Frame::rdx, &Frame::rcx, &Frame::rbx, &Frame::rsi,
                              &Frame::rdi, &Frame::rbp, &Frame::rsp, &Frame::r8,  &Frame::r9,
                              &Frame::r10, &Frame::r11, &Frame::r12, &Frame::r13, &Frame::r14,
                              &Frame::r15, &Frame::rip};

constexpr uint64_t interrupts_on = 0x202;

} // namespace

sys::Registers registers_of(const Frame& frame) {
    sys::Registers registers{.instruction = frame.rip, .stack = frame.rsp, .flags = frame.rflags};
    std::ranges::transform(numbered, registers.numbered.begin(),
                           [&](auto member) { return frame.*member; });
    return registers;
}

void set_registers(Frame& frame, const sys::Registers& registers) {
    constexpr uint64_t status_step_and_direction = 0xdd5;
    for (size_t number = 0; number < numbered.size(); number++) {
        frame.*numbered[number] = registers.numbered[number];
    }
    frame.rip = registers.instruction;
    frame.rsp = registers.stack;
    frame.rflags = (registers.flags & status_step_and_direction) | interrupts_on;
}

void enter_function(Frame& frame, UserAddress function, UserAddress stack) {
    frame.rip = function.value;
    frame.rsp = stack.value - sizeof frame.rip;
    frame.rflags = interrupts_on;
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
