// Descriptor tables, control registers and the state that follows a thread.
#include "kernel/arch/x86_64/cpu.h"

#include "kernel/arch/x86_64/apic.h"
#include "kernel/arch/x86_64/instructions.h"
#include "kernel/arch/x86_64/processor.h"
#include "kernel/core.h"

namespace barempi::kernel::arch {

extern "C" {
extern const std::byte trap_stubs[];
extern const std::byte call_entry[];
[[noreturn]] void restore_frame(const Frame* frame);
}

static_assert(CORE_STACK_SIZE == Core::stack_size && MAX_CORES == sys::max_cores);

namespace {

struct Gate {
    uint16_t offset_low, selector;
    uint8_t stack, attributes;
    uint16_t offset_middle;
    uint64_t offset_high;
};

struct [[gnu::packed]] TablePointer {
    uint16_t limit;
    const void* base;
};

constinit std::array<Gate, 256> gates{};
constinit uint64_t xsave_components = 0; // It is 0 if the processor has only FXSAVE.

void load_tables(CoreState& core) {
    const uint64_t task = address_of(&core.task);
    core.task.emergency_stack = address_of(core.emergency_stack.end());
    // There is no I/O bitmap, so user mode cannot use ports.
    core.task.io_bitmap = sizeof(TaskState);
    core.descriptors = {
        0,
        0x00af9b000000ffff, // KERNEL_CODE
        0x00cf93000000ffff, // KERNEL_DATA
        0x00cff3000000ffff, // USER_DATA
        0x00affb000000ffff, // USER_CODE
        (sizeof(TaskState) - 1) | (task & 0xffffff) << 16 | uint64_t{0x89} << 40 |
            (task >> 24 & 0xff) << 56,
        task >> 32,
    };
    const TablePointer descriptors{sizeof core.descriptors - 1, core.descriptors.data()};
    const TablePointer interrupts{sizeof gates - 1, gates.data()};
    asm volatile("lgdt %0; lidt %1; ltr %w2"
                 :
                 : "m"(descriptors), "m"(interrupts), "r"(TASK_STATE)
                 : "memory");
}

void enable_calls(CoreState& core) {
    constexpr uint64_t syscall_enable = 1;
    constexpr uint64_t flags_to_clear = 0x44700; // TF, IF, DF, NT and AC
    write_msr(Msr::efer, read_msr(Msr::efer) | syscall_enable);
    write_msr(Msr::star, uint64_t{KERNEL_CODE} << 32);
    write_msr(Msr::lstar, address_of(call_entry));
    write_msr(Msr::flag_mask, flags_to_clear);
    write_msr(Msr::kernel_gs_base, address_of(&core));
}

void enable_vector_unit() {
    constexpr uint64_t fxsave_and_exceptions = 1 << 9 | 1 << 10;
    constexpr uint64_t xsave = 1 << 18;
    write_cr4(read_cr4() | fxsave_and_exceptions | (xsave_components != 0 ? xsave : 0));
    if (xsave_components != 0) {
        asm volatile("xsetbv" : : "c"(0), "a"(xsave_components), "d"(0));
    }
}

} // namespace

void prepare_processors() {
    const Cpuid features = cpuid(1);
    if (bit(features.ecx, 26)) {
        constexpr uint32_t x87_sse_avx_avx512 = 0xe7;
        xsave_components = cpuid(0xd).eax & x87_sse_avx_avx512;
    }
    for (unsigned number = 0; number < gates.size(); number++) {
        const uint64_t stub = address_of(trap_stubs) + uint64_t{number} * TRAP_STUB_SIZE;
        // NMI, double fault and machine check can arrive while the stack pointer is anything.
        const bool emergency = number == VECTOR_NMI || number == 8 || number == 18;
        const bool breakpoint = number == 3;
        gates[number] = {.offset_low = static_cast<uint16_t>(stub),
                         .selector = KERNEL_CODE,
                         .stack = static_cast<uint8_t>(emergency ? 1 : 0),
                         .attributes = static_cast<uint8_t>(breakpoint ? 0xee : 0x8e),
                         .offset_middle = static_cast<uint16_t>(stub >> 16),
                         .offset_high = stub >> 32};
    }
    apic::prepare();
}

void start_this_core(sys::CoreId id) {
    CoreState& core = join_cores(id).arch;
    load_tables(core);
    enable_calls(core);
    enable_vector_unit();
    enable_machine_checks();
    run_at_full_speed();
    core.apic_id = apic::own_id();
    apic::start_this_core();
}

Context::Context(UserAddress entry, UserAddress stack, uint64_t argument) {
    constexpr uint64_t interrupts_on = 0x202;
    frame.rip = entry.value;
    frame.rsp = stack.value;
    frame.rdi = argument;
    frame.cs = USER_CODE;
    frame.ss = USER_DATA;
    frame.rflags = interrupts_on;
    // The x87 control word and MXCSR, with all exceptions masked.
    put(vector_state, bytes_of(uint16_t{0x37f}));
    put(std::span(vector_state).subspan(24), bytes_of(uint32_t{0x1f80}));
}

void switch_registers(Context* from, const Context& to) {
    if (xsave_components != 0) {
        if (from) {
            asm volatile("xsave64 %0" : "+m"(from->vector_state) : "a"(xsave_components), "d"(0));
        }
        asm volatile("xrstor64 %0" : : "m"(to.vector_state), "a"(xsave_components), "d"(0));
    } else {
        if (from) {
            asm volatile("fxsave64 %0" : "+m"(from->vector_state));
        }
        asm volatile("fxrstor64 %0" : : "m"(to.vector_state));
    }
    write_msr(Msr::fs_base, to.tls);
}

void set_tls(Context& context, uint64_t address) {
    context.tls = address;
    write_msr(Msr::fs_base, address);
}

void resume(CoreState& core, Context& context) {
    core.task.frame_end = address_of(&context.frame + 1);
    context.kernel_stack = this_core().stack_top();
    restore_frame(&context.frame);
}

void idle() {
    asm volatile("mov %0, %%rsp; sti; 1: hlt; jmp 1b" : : "r"(this_core().stack_top()) : "memory");
    __builtin_unreachable();
}

std::optional<uint32_t> access_port(uint16_t port, uint64_t size, std::optional<uint32_t> value) {
    const auto access = [&]<typename Value>(Value) -> uint32_t {
        return value ? (write_port<Value>(port, *value), 0) : read_port<Value>(port);
    };
    switch (size) {
    case 1:
        return access(uint8_t{});
    case 2:
        return access(uint16_t{});
    case 4:
        return access(uint32_t{});
    default:
        return std::nullopt;
    }
}

} // namespace barempi::kernel::arch
