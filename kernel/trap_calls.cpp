// The calls with which liblinux sets up its handlers, and takes a thread out of its program and
// back.
#include "kernel/alert.h"
#include "kernel/calls.h"

namespace barempi::kernel::calls {
namespace {

/// The cores that run the space have to set their timers anew.
void set_cpu_alarm(Space& space, Nanoseconds time) {
    space.cpu_alarm = time;
    for (const Core* core : cores()) {
        if (time != never && core->running && &core->running->space == &space) {
            this_core().to_interrupt |= core->mask();
        }
    }
}

} // namespace

CallResult thread_set(const Caller& caller) {
    using Setting = sys::ThreadSetting;
    const Setting setting{caller.arguments[0]};
    const uint64_t value = caller.arguments[1];
    Space& space = caller.thread.space;
    if (setting < Setting::alarm && value >= sys::layout::process_size) {
        return Error::bad_address;
    }
    switch (setting) {
    case Setting::tls:
        arch::set_tls(caller.thread.context, value);
        return success;
    case Setting::linux_handler:
        space.linux_handler = {value};
        return success;
    case Setting::trap_handler:
        space.trap_handler = {value};
        return success;
    case Setting::traps_faults:
        space.trapped_faults = sys::Faults{value};
        return success;
    case Setting::alarm:
        space.set_alarm(value);
        return success;
    case Setting::cpu_alarm:
        set_cpu_alarm(space, value);
        return success;
    }
    return Error::invalid;
}

CallResult listen(const Caller& caller) {
    const auto word = resolve_word(caller.thread.space, caller.arguments[0]);
    if (!word || caller.arguments[2] > sys::layout::process_size) {
        return Error::bad_address;
    }
    caller.thread.tag = caller.arguments[1];
    caller.thread.trap_stack = {caller.arguments[2]};
    kernel::listen(caller.thread, *word);
    return success;
}

CallResult alert(const Caller& caller) {
    const auto word = resolve_word(caller.thread.space, caller.arguments[0]);
    if (word) {
        kernel::alert(*word, caller.arguments[1], caller.arguments[2]);
    }
    return success_if(word.has_value());
}

CallResult thread_trap(const Caller& caller) {
    Thread& thread = caller.thread;
    const sys::Trap trap{arch::registers_of(thread.trapped), std::exchange(thread.fault, {})};
    return success_if(thread.space.write({caller.arguments[0]}, bytes_of(trap)));
}

/// The result of a call goes to register 0, so this returns that register's new value. An
/// instruction outside the process becomes 0, since the processor would fault on some in the
/// kernel.
CallResult thread_resume(const Caller& caller) {
    sys::Registers registers;
    if (!caller.thread.space.read({caller.arguments[0]}, mutable_bytes_of(registers))) {
        return Error::bad_address;
    }
    if (registers.instruction >= sys::layout::process_size) {
        registers.instruction = 0;
    }
    arch::set_registers(caller.thread.context.frame, registers);
    if (caller.arguments[1] != 0) {
        caller.thread.must_trap.store(true, std::memory_order_relaxed);
    }
    return registers.numbered[0];
}

} // namespace barempi::kernel::calls
