// The state that follows a thread, and the generic timer.
#include "kernel/arch/aarch64/cpu.h"

#include "kernel/core.h"
#include "kernel/log.h"
#include "sys_arch.h"

namespace barempi::kernel::arch {

extern "C" {
[[noreturn]] void restore_frame(const Frame* frame);
void save_loose_registers(LooseRegisters* registers);
void load_loose_registers(const LooseRegisters* registers);
}

static_assert(CORE_STACK_SIZE == Core::stack_size);

namespace {

uint64_t ticks_per_second() {
    uint64_t frequency = 0;
    asm("mrs %0, cntfrq_el0" : "=r"(frequency));
    return frequency;
}

} // namespace

void switch_registers(Context* from, const Context& to) {
    if (from) {
        save_loose_registers(&from->loose);
    }
    load_loose_registers(&to.loose);
}

void set_tls(Context& context, uint64_t address) {
    context.loose.tls = address;
    asm volatile("msr tpidr_el0, %0" : : "r"(address));
}

void resume(CoreState& /*core*/, Context& context) {
    context.frame.kernel_stack = this_core().stack_top();
    restore_frame(&context.frame);
}

/// A pending interrupt ends WFI even while it is masked, so the kernel never takes one itself.
void idle() {
    asm volatile("mov sp, %0; dsb sy; wfi; b take_interrupt"
                 :
                 : "r"(this_core().stack_top())
                 : "memory");
    __builtin_unreachable();
}

std::optional<uint32_t> access_port(uint16_t /*port*/, uint64_t /*size*/,
                                    std::optional<uint32_t> /*value*/) {
    return std::nullopt;
}

void start_clock(sys::NodeInfo& info) {
    if (ticks_per_second() == 0) {
        panic("the firmware has not set the timer's frequency");
    }
    info.tick_ns_32 = (second << 32) / ticks_per_second();
    info.boot_ticks = sys::arch::ticks();
}

void set_timer(Nanoseconds delay) {
    const uint64_t ticks = std::min(delay, 10 * second) * ticks_per_second() / second + 1;
    asm volatile("msr cntv_cval_el0, %0; msr cntv_ctl_el0, %1; isb"
                 :
                 : "r"(sys::arch::ticks() + ticks), "r"(uint64_t{1}));
}

void stop_timer() {
    asm volatile("msr cntv_ctl_el0, xzr; isb");
}

} // namespace barempi::kernel::arch
