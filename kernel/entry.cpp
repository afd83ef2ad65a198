#include "kernel/entry.h"

#include "kernel/alert.h"
#include "kernel/calls.h"
#include "kernel/scheduler.h"
#include "kernel/wait.h"

namespace barempi::kernel {

void on_call() {
    Core& core = this_core();

    // A Linux call goes back to the process's own handler. This needs no lock: another core
    // changes `running` only once this one has answered it from within lock_kernel.
    Thread& caller = *core.running;
    const UserAddress handler = caller.space.linux_handler;
    if (caller.context.call_number() < sys::first_call && handler.value != 0) {
        // Relaxed: an alert that is missed here comes with an interrupt.
        if (caller.must_trap.load(std::memory_order_relaxed) && !caller.is_in_liblinux() &&
            caller.space.trap_handler.value != 0) {
            caller.context.undo_call();
            on_wake_up();
        }
        count_entry(core);
        caller.trapped = caller.context.frame;
        caller.context.reflect_to(handler);
        arch::resume(core.arch, caller.context);
    }

    lock_kernel();
    if (core.running) {
        CallResult result = dispatch(*core.running);
        if (core.running) {
            core.running->context.set_result(result ? static_cast<int64_t>(*result)
                                                    : -static_cast<int64_t>(result.error()));
        }
    }
    leave_kernel();
}

void on_fault(const sys::Ending& ending) {
    lock_kernel();
    if (Thread* thread = this_core().running) {
        take_fault(*thread, ending);
    }
    leave_kernel();
}

void on_missing_page(const sys::Ending& ending) {
    lock_kernel();
    Thread* thread = this_core().running;
    switch (thread ? thread->space.touch({ending.address}) : Error::none) {
    case Error::bad_address:
        take_fault(*thread, ending);
        break;
    case Error::no_memory:
        yield(*thread);
        break;
    case Error::timed_out:
        thread->space.stop({sys::Cause::out_of_memory, 0, ending.address, ending.instruction},
                           thread);
        break;
    default:
        break;
    }
    leave_kernel();
}

void on_interrupt(unsigned line) {
    lock_kernel();
    announce(node_info.interrupts[line]);
    leave_kernel();
}

void on_timer() {
    this_core().timer = never;
    on_wake_up();
}

void on_wake_up() {
    lock_kernel();
    leave_kernel();
}

} // namespace barempi::kernel
