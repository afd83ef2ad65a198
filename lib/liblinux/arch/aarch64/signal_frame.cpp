// Linux's signal frame on AArch64: a siginfo_t and a ucontext_t, whose first record has the vector
// registers. A frame record above them lets a walk of frame pointers go on.
#include "liblinux/signal_frame.h"

#include <csignal>

namespace barempi::liblinux {

// These are in entry.S. The first two take the address of an fpsimd_context.
extern "C" void liblinux_save_vectors(void* record);
extern "C" void liblinux_load_vectors(const void* record);
extern "C" const std::byte liblinux_restorer[];

namespace {

struct Frame {
    siginfo_t info;
    ucontext_t context;
    std::array<uint64_t, 2> frame_record;
};

constexpr size_t frame_pointer = 29, link = 30;

} // namespace

const uint64_t red_zone = 0;
const uint64_t return_address_size = 0;
const uint64_t breakpoint_advance = 0;
const uint64_t step_flag = 0;
const uint64_t largest_signal_frame = sizeof(Frame) + alignof(Frame);

void VectorState::save() {
    liblinux_save_vectors(bytes.data());
}

void VectorState::load() const {
    liblinux_load_vectors(bytes.data());
}

void enter_handler(sys::Registers& registers, const Delivery& delivery) {
    constexpr uint64_t has_restorer = 0x04000000;                      // SA_RESTORER
    constexpr std::array<uint32_t, 2> vectors_header{0x46508001, 528}; // FPSIMD_MAGIC, and the size
    Frame& frame = *pointer_to<Frame>(align_down(delivery.top - sizeof(Frame), alignof(Frame)));
    frame.frame_record = {registers.numbered[frame_pointer], registers.numbered[link]};
    frame.context = {};
    frame.info = {};
    __builtin_memcpy(&frame.info, &delivery.info, sizeof delivery.info);
    __builtin_memcpy(&frame.context.uc_stack, &delivery.signal_stack, sizeof(stack_t));
    frame.context.uc_sigmask.__val[0] = delivery.mask;
    mcontext_t& saved = frame.context.uc_mcontext;
    std::copy_n(registers.numbered.begin(), std::size(saved.regs), saved.regs);
    saved.sp = registers.stack;
    saved.pc = registers.instruction;
    saved.pstate = registers.flags;
    __builtin_memcpy(saved.__reserved, vectors_header.data(), sizeof vectors_header);
    liblinux_save_vectors(saved.__reserved);

    registers.stack = address_of(&frame);
    registers.instruction = delivery.action.handler;
    registers.numbered[0] = delivery.info.number;
    registers.numbered[1] = address_of(&frame.info);
    registers.numbered[2] = address_of(&frame.context);
    registers.numbered[frame_pointer] = address_of(&frame.frame_record);
    registers.numbered[link] = (delivery.action.flags & has_restorer) != 0
                                   ? delivery.action.restorer
                                   : address_of(liblinux_restorer);
}

SignalSet leave_handler(sys::Registers& registers) {
    const ucontext_t& context = pointer_to<Frame>(registers.stack)->context;
    const mcontext_t& saved = context.uc_mcontext;
    std::ranges::copy(saved.regs, registers.numbered.begin());
    registers.stack = saved.sp;
    registers.instruction = saved.pc;
    registers.flags = saved.pstate;
    liblinux_load_vectors(saved.__reserved);
    return context.uc_sigmask.__val[0];
}

} // namespace barempi::liblinux
