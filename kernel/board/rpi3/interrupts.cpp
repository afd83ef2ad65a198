#include "kernel/board/rpi3/interrupts.h"

#include "kernel/arch/aarch64/cores.h"
#include "kernel/arch/aarch64/register.h"
#include "kernel/core.h"
#include "kernel/entry.h"

namespace barempi::kernel {
namespace {

using arch::Register;

constexpr Register peripheral(uint64_t offset) {
    return {board::peripherals + offset};
}

constexpr Register enable_first = peripheral(0xb210);
constexpr std::array disable{peripheral(0xb21c), peripheral(0xb220), peripheral(0xb224)};
constexpr Register fast_interrupt = peripheral(0xb20c);
constexpr uint32_t usb = 1 << 9; // USB is the kernel's line 0, and its only line.

/// From "Quad-A7 control" (QA7), which the BCM2837 keeps.
struct LocalRegisters {
    static constexpr uint64_t base = 0x40000000;
    static constexpr Register peripheral_routing{base + 0x0c};
    static constexpr uint32_t virtual_timer = 1 << 3;
    static constexpr uint32_t mailbox_0 = 1 << 4;
    static constexpr uint32_t peripherals = 1 << 8;

    explicit LocalRegisters(sys::CoreId id) : core(static_cast<uint64_t>(id)) {}

    uint64_t core;
    Register timer_control{base + 0x40 + 4 * core};
    Register mailbox_control{base + 0x50 + 4 * core};
    Register pending{base + 0x60 + 4 * core};
    Register mailbox_set{base + 0x80 + 16 * core};
    Register mailbox_clear{base + 0xc0 + 16 * core};
};

} // namespace

void arch::interrupt_core(sys::CoreId core) {
    LocalRegisters(core).mailbox_set.write(1);
}

namespace board {

void prepare_interrupts() {
    arch::map_directly({LocalRegisters::base, LocalRegisters::base + page_size}, Backing::device);
    fast_interrupt.write(0);
    for (Register bank : disable) {
        bank.write(UINT32_MAX);
    }
    LocalRegisters::peripheral_routing.write(0);
}

void start_interrupts(sys::CoreId core) {
    const LocalRegisters local(core);
    local.mailbox_clear.write(UINT32_MAX);
    local.mailbox_control.write(1);
    local.timer_control.write(LocalRegisters::virtual_timer);
}

void unmask_interrupt(unsigned line) {
    if (line == 0) {
        enable_first.write(usb);
    }
}

/// This handles one interrupt. If another is pending, it fires as soon as the core leaves the
/// kernel.
void take_interrupt() {
    const LocalRegisters local(this_core().id);
    const uint32_t pending = local.pending.read();
    if ((pending & LocalRegisters::mailbox_0) != 0) {
        local.mailbox_clear.write(UINT32_MAX);
        // The read waits for the write to finish, so that the write cannot clear a later interrupt
        // from another core.
        (void)local.mailbox_clear.read();
        arch::leave_if_asked();
    }
    if ((pending & LocalRegisters::peripherals) != 0) {
        disable[0].write(usb);
        on_interrupt(0);
    }
    if ((pending & LocalRegisters::virtual_timer) != 0) {
        arch::stop_timer();
        on_timer();
    }
    on_wake_up();
}

} // namespace board
} // namespace barempi::kernel
