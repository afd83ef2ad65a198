#include "liblinux/delivery.h"

#include "liblinux/exit.h"
#include "liblinux/halting.h"
#include "liblinux/signal_frame.h"
#include "liblinux/signal_queue.h"
#include "liblinux/threads.h"
#include "liblinux/timers.h"
#include "libplatform/fault_signal.h"

#include <csignal>

namespace barempi::liblinux::signals {
namespace {

namespace kernel = sys::kernel;
using sys::Cause;

SignalInfo info_of(const sys::Ending& fault) {
    constexpr int undiagnosed_arithmetic = 14; // FPE_FLTUNK
    SignalInfo info{.number = sys::signal_for(fault)};
    uint64_t address = fault.instruction;
    if (fault.cause == Cause::bad_address) {
        const bool is_known = fault.address != sys::Ending::unknown_address;
        address = is_known ? fault.address : 0;
        info.code = !is_known            ? int{SI_KERNEL}
                    : is_mapped(address) ? int{SEGV_ACCERR}
                                         : int{SEGV_MAPERR};
    } else { // FPE_INTDIV, ILL_ILLOPC and TRAP_BRKPT are all 1.
        info.code = fault.code != 0 ? undiagnosed_arithmetic : 1;
    }
    info.sender = static_cast<uint32_t>(address);
    info.user = static_cast<uint32_t>(address >> 32);
    return info;
}

/// A runtime's handler for a fault, such as gfortran's, ends by raising the signal again. That is
/// still the fault's doing.
[[noreturn]] void die_of(const Thread& self, int number, const sys::Registers& registers) {
    const sys::Ending& fault = self.last_fault;
    const bool is_fault = fault.cause != Cause::running && sys::signal_for(fault) == number &&
                          fault.instruction == registers.instruction;
    end_process(is_fault ? fault : sys::Ending{Cause::signalled, number});
}

void run_handler(Thread& self, const SignalInfo& info, sys::Registers& registers) {
    SignalAction& installed = self.task->actions[info.number - 1];
    const SignalAction action = installed;
    const SignalSet mask = std::exchange(self.usual_mask, std::nullopt).value_or(self.blocked);
    if (is_ignored(*self.task, info.number)) { // Another thread has just changed the action.
        set_mask(self, mask);
        return;
    }
    if (!action.has_handler()) {
        die_of(self, info.number, registers);
    }
    SignalStack stack = self.signal_stack;
    const bool is_on_it = stack.holds(registers.stack);
    const bool switches = (action.flags & SA_ONSTACK) != 0 && stack.size != 0 && !is_on_it;
    const uint64_t top = switches ? stack.base + stack.size : registers.stack - red_zone;
    if ((switches || is_on_it) && top < stack.base + largest_signal_frame) {
        end_process({Cause::signalled, SIGSEGV});
    }
    stack.flags = stack.size == 0 ? SS_DISABLE : is_on_it ? SS_ONSTACK : 0;
    enter_handler(registers, {info, action, mask, stack, top});
    if ((action.flags & SA_RESETHAND) != 0) {
        const LockGuard guard(family->lock);
        installed.handler = SignalAction::by_default;
        publish_caught();
    }
    set_mask(self, self.blocked | action.mask |
                       ((action.flags & SA_NODEFER) != 0 ? 0 : set_of(info.number)));
}

[[noreturn]] void on_trap() {
    auto [registers, fault] = kernel::thread_trap();
    Thread& self = current_thread();
    if (!halting::on_trap(self, registers, fault) && fault.cause != Cause::running) {
        const SignalInfo info = info_of(fault);
        if (!self.task->actions[info.number - 1].has_handler() ||
            (self.blocked & set_of(info.number)) != 0) {
            end_process(fault);
        }
        self.last_fault = fault;
        run_handler(self, info, registers);
    }
    timers::expire();
    while (claim(self)) {
        if (must_end(self)) {
            end_thread();
        }
        run_handler(self, *std::exchange(self.claimed, std::nullopt), registers);
    }
    kernel::thread_resume(registers);
}

} // namespace

void start_delivery() {
    kernel::thread_set(sys::ThreadSetting::trap_handler, reinterpret_cast<uint64_t>(on_trap));
}

void trap_faults() {
    const sys::Faults which =
        halting::mode() == formats::debug::Mode::off ? sys::Faults::of_program : sys::Faults::all;
    kernel::thread_set(sys::ThreadSetting::traps_faults, static_cast<uint64_t>(which));
}

void return_through_trap(Thread& thread, int64_t result) {
    sys::Registers registers = kernel::thread_trap().registers;
    if (result == restartable && thread.claimed &&
        (thread.task->actions[thread.claimed->number - 1].flags & SA_RESTART) != 0) {
        registers.instruction -= sys::arch::call_size;
    } else {
        registers.numbered[0] = result == restartable ? -EINTR : result;
    }
    kernel::thread_resume(registers, true);
}

void return_from_handler() {
    sys::Registers registers = kernel::thread_trap().registers;
    Thread& self = current_thread();
    set_mask(self, leave_handler(registers));
    timers::give_program_a_turn();
    kernel::thread_resume(registers, claim(self));
}

} // namespace barempi::liblinux::signals
