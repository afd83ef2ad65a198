#include "liblinux/exit.h"

#include "liblinux/children.h"
#include "liblinux/clocks.h"
#include "liblinux/delivery.h"
#include "liblinux/descriptors.h"
#include "liblinux/halting.h"
#include "liblinux/signal_queue.h"
#include "libplatform/fault_signal.h"

#include <csignal>

namespace barempi::liblinux {
namespace {

namespace kernel = sys::kernel;
using formats::Phase;
using sys::Cause;

constinit bool is_member = false;

bool uses_mpi() {
    return process.block && (process.block->state.phase == Phase::initialized ||
                             process.block->state.phase == Phase::aborted);
}

bool has_company(const Task& own) {
    const LockGuard guard(family->lock);
    return family->tasks.find([&](auto& task) { return &task != &own && !task.is_zombie; });
}

/// The other processes die with the rank. But one may still be passing on the output, as after
/// `exec > >(tee log)`, so they get a moment to see the end of their input.
void let_others_finish(Task& task) {
    end_other_threads();
    close_all_files(task);
    const Nanoseconds deadline = kernel::now() + second;
    for (News seen; has_company(task) && kernel::now() < deadline; seen = {}) {
        seen.await_more(deadline, false);
    }
}

void bury(Task& task, const sys::Ending& ending, Nanoseconds time) {
    const LockGuard guard(family->lock);
    task.is_zombie = true;
    task.earlier_time = time;
    task.status =
        ending.cause == Cause::exited ? (ending.code & 0xff) << 8 : sys::signal_for(ending);
    family->for_each_task([&](Task& child) {
        if (child.parent == &task) {
            child.parent = nullptr;
            child.is_zombie ? remove_task(child) : void();
        }
    });
    const SignalAction* action = task.parent ? &task.parent->actions[SIGCHLD - 1] : nullptr;
    if (action) {
        signals::post(*task.parent, signal_for_end_of(task));
    }
    if (!action || action->handler == SignalAction::ignore || (action->flags & SA_NOCLDWAIT) != 0) {
        remove_task(task);
    }
    signals::publish_caught();
    family->announce();
}

} // namespace

void end_process(const sys::Ending& ending) {
    Thread& self = current_thread();
    Task& task = *self.task;
    halting::before_end(self, ending);
    if (!task.lender && (task.id == family->first_id || (is_member && uses_mpi()))) {
        if (ending.cause == Cause::exited && !uses_mpi() && family->task_count > 1 &&
            has_company(task)) {
            let_others_finish(task);
        }
        kernel::exit(ending);
    }
    if (!task.lender) {
        end_other_threads();
    }
    close_all_files(task);
    const Nanoseconds time = process_time();
    Lender* lender = task.lender ? &end_loan(self) : nullptr;
    bury(task, ending, time);
    lender ? resume_lender(*lender) : leave_space();
    __builtin_unreachable();
}

void leave_space() {
    kernel::exit(Cause::left, is_member ? 1 : 0);
}

int64_t become_member() {
    is_member = true;
    return process.space == 0 ? 0
                              : proxy::ask_processes({formats::ProcessRequest::Kind::join,
                                                      process.space, process.space});
}

bool is_rank_member() {
    return is_member;
}

void forget_membership() {
    is_member = false;
}

void remove_task(Task& task) {
    signals::discard_if(task, [](auto&) { return true; });
    family->tasks.remove(task);
    family->task_count--;
    family->heap.destroy(&task);
    family->announce();
}

SignalInfo signal_for_end_of(const Task& zombie) {
    const int signal = zombie.status & 0x7f;
    return {.number = SIGCHLD,
            .code = signal != 0 ? CLD_KILLED : CLD_EXITED,
            .sender = zombie.id,
            .user = user_id,
            .value = static_cast<uint64_t>(signal != 0 ? signal : zombie.status >> 8)};
}

} // namespace barempi::liblinux
