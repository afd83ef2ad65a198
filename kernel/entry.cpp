#include "kernel/entry.h"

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
        count_entry(core);
        caller.linux_call = caller.context.frame;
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
        thread->space.stop(ending, thread);
    }
    leave_kernel();
}

void on_missing_page(const sys::Ending& ending) {
    lock_kernel();
    Thread* thread = this_core().running;
    if (thread && !thread->space.pages().lookup({ending.address})) {
        thread->space.stop(ending, thread);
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
