// Linux's signal frame on x86-64: the return address, a ucontext_t and a siginfo_t, with the XSAVE
// area above them.
#include "liblinux/signal_frame.h"

#include <cpuid.h>
#include <csignal>

namespace barempi::liblinux {
namespace {

struct Frame {
    ucontext_t context;
    siginfo_t info;
    VectorState vectors;
};

/// The places in `gregs` of the registers, by DWARF number.
constexpr std::array places{REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP,
                            REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
constexpr size_t rax = 0, rdx = 1, rsi = 4, rdi = 5;
constexpr uint32_t x87_sse_avx_avx512 = 0xe7; // The kernel enables no more.

/// CPUID is slow in a virtual machine, so it is asked once.
bool has_xsave() {
    static constinit std::atomic<unsigned> features = 0;
    if (features == 0) {
        std::array<unsigned, 4> out{};
        __get_cpuid(1, out.data(), &out[1], &out[2], &out[3]);
        features = out[2];
    }
    return (features & bit_OSXSAVE) != 0;
}

} // namespace

const uint64_t red_zone = 128;
const uint64_t return_address_size = sizeof(uint64_t);
const uint64_t breakpoint_advance = 1;
const uint64_t step_flag = 1 << 8;
const uint64_t largest_signal_frame = sizeof(Frame) + alignof(Frame) + return_address_size;

/// The instructions write neither the area for software nor all of the header, which must be zeros.
void VectorState::save() {
    constexpr size_t software_area = 464, header_end = 576;
    std::fill(bytes.begin() + software_area, bytes.begin() + header_end, std::byte{});
    if (has_xsave()) {
        asm volatile("xsave64 %0" : "+m"(bytes) : "a"(x87_sse_avx_avx512), "d"(0));
    } else {
        asm volatile("fxsave64 %0" : "+m"(bytes));
    }
}

void VectorState::load() const {
    if (has_xsave()) {
        asm volatile("xrstor64 %0" : : "m"(bytes), "a"(x87_sse_avx_avx512), "d"(0));
    } else {
        asm volatile("fxrstor64 %0" : : "m"(bytes));
    }
}

void enter_handler(sys::Registers& registers, const Delivery& delivery) {
    constexpr uint64_t direction_flag = 1 << 10;
    constexpr uint32_t usual_mxcsr = 0x1f80;
    Frame& frame = *pointer_to<Frame>(align_down(delivery.top - sizeof(Frame), alignof(Frame)));
    frame.vectors.save();
    frame.info = {};
    __builtin_memcpy(&frame.info, &delivery.info, sizeof delivery.info);
    frame.context = {};
    __builtin_memcpy(&frame.context.uc_stack, &delivery.signal_stack, sizeof(stack_t));
    frame.context.uc_sigmask.__val[0] = delivery.mask;
    mcontext_t& saved = frame.context.uc_mcontext;
    for (size_t number = 0; number < places.size(); number++) {
        saved.gregs[places[number]] = static_cast<greg_t>(registers.numbered[number]);
    }
    saved.gregs[REG_RSP] = static_cast<greg_t>(registers.stack);
    saved.gregs[REG_RIP] = static_cast<greg_t>(registers.instruction);
    saved.gregs[REG_EFL] = static_cast<greg_t>(registers.flags);
    saved.fpregs = reinterpret_cast<fpregset_t>(&frame.vectors);

    registers.stack = address_of(&frame) - return_address_size;
    *pointer_to<uint64_t>(registers.stack) = delivery.action.restorer;
    registers.instruction = delivery.action.handler;
    registers.flags &= ~direction_flag;
    registers.numbered[rdi] = delivery.info.number;
    registers.numbered[rsi] = address_of(&frame.info);
    registers.numbered[rdx] = address_of(&frame.context);
    registers.numbered[rax] = 0;
    asm volatile("fninit; ldmxcsr %0" : : "m"(usual_mxcsr));
}

SignalSet leave_handler(sys::Registers& registers) {
    const ucontext_t& context = *pointer_to<ucontext_t>(registers.stack);
    const mcontext_t& saved = context.uc_mcontext;
    std::ranges::transform(places, registers.numbered.begin(),
                           [&](int place) { return saved.gregs[place]; });
    registers.stack = saved.gregs[REG_RSP];
    registers.instruction = saved.gregs[REG_RIP];
    registers.flags = saved.gregs[REG_EFL];
    if (saved.fpregs) {
        reinterpret_cast<const VectorState*>(saved.fpregs)->load();
    }
    return context.uc_sigmask.__val[0];
}

} // namespace barempi::liblinux
