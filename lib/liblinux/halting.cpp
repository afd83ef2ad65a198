#include "liblinux/halting.h"

#include "liblinux/debug_memory.h"
#include "liblinux/delivery.h"
#include "liblinux/exit.h"
#include "liblinux/signal_frame.h"
#include "liblinux/signal_queue.h"
#include "liblinux/threads.h"
#include "libplatform/fault_signal.h"

#include <csignal>

namespace barempi::liblinux::halting {
namespace {

namespace debug = formats::debug;
namespace kernel = sys::kernel;
using Reason = debug::Thread::Reason;
using sys::Cause;

struct Halted : debug::Thread {
    std::atomic<uint32_t> is_held = 1;
};

constinit bool has_started = false;
constinit debug::Mailbox mailbox{};
constinit Mutex halting_lock; // It guards the list of threads, and the next two.
constinit bool has_leader = false;
constinit std::atomic<uint32_t> halted_count = 0;

channel::Halting& shared() {
    return process.block->state.halting;
}

/// The proxy reaches only one of a rank's address spaces.
bool can_halt(const Thread& self) {
    return has_started && !self.task->lender &&
           (process.block->state.has_begun_mpi ? is_rank_member() : process.space == 0);
}

/// The signal that stands for a crash, or 0 for any other end.
int crash_signal(const sys::Ending& ending) {
    constexpr SignalSet dumping =
        set_of(SIGQUIT, SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGSEGV, SIGSYS);
    if (ending.cause == Cause::exited) {
        return process.block->state.phase == formats::Phase::aborted ? SIGABRT : 0;
    }
    const int number = sys::signal_for(ending);
    return (dumping & set_of(number)) != 0 ? number : 0;
}

void tell_proxy(std::atomic<uint32_t>& counter) {
    counter++;
    proxy::ring();
}

/// A thread may be starting or ending, or wait for a lock that a halted one holds.
void gather(const Task& task) {
    const Nanoseconds deadline = kernel::now() + second;
    for (uint32_t count = 0; (count = halted_count) < thread_count() && kernel::now() < deadline;) {
        signals::alert(task);
        kernel::wait({&halted_count, count}); // Its own alert ends this at once.
        kernel::wait({&halted_count, count}, kernel::now() + 5 * millisecond);
    }
}

void release() {
    const LockGuard guard(halting_lock);
    shared().is_wanted = 0;
    has_leader = false;
    tell_proxy(shared().answers);
    for (uint64_t* link = &mailbox.first_thread; *link != 0;) {
        Halted& each = *pointer_to<Halted>(*link);
        if (each.stays != 0) {
            link = &each.next;
            continue;
        }
        *link = each.next;
        halted_count--;
        each.is_held = 0;
        kernel::wake(each.is_held);
    }
}

/// The first thread to halt stops the others, and then carries out mpirun's orders.
void lead(const Thread& self) {
    gather(*self.task);
    mailbox.program = process.space != 0 ? address_of(self.task->program.data()) : 0;
    shared().mailbox = address_of(&mailbox);
    uint32_t done = shared().orders;
    for (tell_proxy(shared().halts);; done++) {
        while (shared().orders == done) {
            kernel::wait({&shared().orders, done});
        }
        const debug::Order& order = mailbox.order;
        if (order.kind == debug::Order::Kind::resume) {
            release();
            return;
        }
        if (order.kind == debug::Order::Kind::patch) {
            const Bytes data =
                Bytes(order.data).first(std::min(order.range.size(), order.data.size()));
            mailbox.has_failed = patch_memory(order.range.begin, data) ? 0 : 1;
        } else {
            list_memory(order.range.begin, mailbox);
        }
        tell_proxy(shared().answers);
    }
}

/// Returns the signal that the thread is to get. A halted thread counts as one that waits for the
/// host, so its job is never taken for deadlocked.
int halt(const Thread& self, sys::Registers& registers, Reason reason, int signal,
         bool is_in_call) {
    VectorState vectors;
    Halted own{{.id = self.id,
                .reason = reason,
                .signal = signal,
                .is_in_call = is_in_call ? 1U : 0U,
                .vectors = address_of(&vectors),
                .registers = registers}};
    vectors.save();
    own.registers.tls = thread_pointer_if_any();
    own.registers.flags &= ~step_flag;
    bool leads = false;
    {
        const LockGuard guard(halting_lock);
        if (reason == Reason::asked && shared().is_wanted == 0) {
            return 0;
        }
        shared().is_wanted = 1;
        own.next = std::exchange(mailbox.first_thread, address_of(&own));
        leads = !std::exchange(has_leader, true);
        halted_count++;
    }
    kernel::wake(halted_count);
    process.block->state.awaiting_proxy++;
    if (leads) {
        lead(self);
    }
    while (own.is_held != 0) {
        kernel::wait({&own.is_held, 1});
    }
    process.block->state.awaiting_proxy--;
    registers = own.registers;
    vectors.load();
    return own.signal;
}

} // namespace

void start(Range auxiliary_vector, uint64_t entry, uint64_t stack) {
    if (mode() == debug::Mode::off) {
        return;
    }
    has_started = true;
    mailbox.auxiliary_vector = auxiliary_vector;
    signals::trap_faults();
    if (mode() == debug::Mode::from_start && process.space == 0) {
        shared().is_wanted = 1;
        kernel::thread_resume({.instruction = entry, .stack = stack}, true);
    }
}

bool on_trap(Thread& self, sys::Registers& registers, const sys::Ending& fault) {
    const bool has_faulted = fault.cause != Cause::running;
    if (has_faulted && sys::layout::liblinux.covers({fault.instruction, fault.instruction})) {
        if (can_halt(self)) {
            halt(self, registers, Reason::crash, crash_signal(fault), true);
        }
        kernel::exit(fault);
    }
    if (!can_halt(self)) {
        return false;
    }
    int signal = 0;
    if (self.crash.cause != Cause::running) {
        if (halt(self, registers, Reason::crash, crash_signal(self.crash), false) != 0) {
            end_process(self.crash);
        }
        self.crash = {};
    } else if (fault.cause == Cause::breakpoint && mode() == debug::Mode::from_start) {
        const bool is_step = (registers.flags & step_flag) != 0;
        registers.instruction -= is_step ? 0 : breakpoint_advance;
        signal = halt(self, registers, is_step ? Reason::step : Reason::breakpoint, 0, false);
    } else if (has_faulted) {
        return false;
    } else if (shared().is_wanted != 0) {
        signal = halt(self, registers, Reason::asked, 0, false);
    }
    if (signal > 0 && signal <= signal_count) {
        const LockGuard guard(family->lock);
        signals::post(*self.task, {.number = signal, .user = user_id}, self.id);
    }
    return true;
}

void on_wait(Thread& self) {
    if (can_halt(self) && shared().is_wanted != 0) {
        sys::Registers registers = kernel::thread_trap().registers;
        halt(self, registers, Reason::asked, 0, true);
    }
}

/// It goes by way of the trap, since a debugger may write below the program's stack pointer.
void before_end(Thread& self, const sys::Ending& ending) {
    if (can_halt(self) && self.crash.cause == Cause::running && crash_signal(ending) != 0) {
        self.crash = ending;
        kernel::thread_resume(kernel::thread_trap().registers, true);
    }
}

} // namespace barempi::liblinux::halting
