#include "liblinux/signal_queue.h"

#include "liblinux/halting.h"
#include "liblinux/threads.h"
#include "liblinux/timers.h"

#include <csignal>

namespace barempi::liblinux {
namespace {

constexpr SignalSet unblockable = set_of(SIGKILL, SIGSTOP);
constexpr SignalSet from_mpirun = set_of(SIGINT, SIGTERM, SIGUSR1, SIGUSR2);
constexpr int first_real_time = 32;
constexpr uint32_t most_pending = 4096;

/// Returns those of mpirun's signals that a process handles, or has blocked in order to wait for
/// them.
SignalSet caught_by(const Task& task) {
    SignalSet caught = task.main_blocked;
    for (const int number : {SIGINT, SIGTERM, SIGUSR1, SIGUSR2}) {
        caught |= task.actions[number - 1].has_handler() ? set_of(number) : 0;
    }
    return task.is_zombie ? 0 : caught & from_mpirun;
}

bool has_signals_from_mpirun() {
    return process.block && process.block->state.signals_sent != 0;
}

/// mpirun's signals go to every process. But a script that only waits for the program is spared,
/// since its death would end the rank before the program's handler has run.
void take_from_mpirun() {
    for (SignalSet sent = process.block->state.signals_sent.exchange(0); sent != 0;
         sent &= sent - 1) {
        const int number = std::countr_zero(sent) + 1;
        family->for_each_task([&](Task& task) {
            if ((caught_by(task) & set_of(number)) != 0 || !family->has_children(task)) {
                signals::post(task, {.number = number, .user = user_id});
            }
        });
    }
}

/// A standard signal is pending at most once for each receiver, and a timer's at most once.
bool is_merged(Task& task, const SignalInfo& info, uint32_t thread) {
    const bool is_timer = info.code == SI_TIMER;
    PendingSignal* same =
        info.number >= first_real_time && !is_timer
            ? nullptr
            : task.pending.find([&](const PendingSignal& each) {
                  return each.info.number == info.number && each.thread == thread &&
                         (!is_timer ||
                          (each.info.code == SI_TIMER && each.info.sender == info.sender));
              });
    if (same && is_timer) {
        same->info.user += info.user + 1; // This counts a timer's overruns.
    }
    return same != nullptr;
}

} // namespace

namespace signals {

bool is_ignored(const Task& task, int number) {
    const uint64_t handler = task.actions[number - 1].handler;
    return handler == SignalAction::ignore ||
           (handler == SignalAction::by_default &&
            (set_of(number) & set_of(SIGCHLD, SIGCONT, SIGURG, SIGWINCH)) != 0);
}

bool post(Task& task, const SignalInfo& info, uint32_t thread) {
    const bool main_blocks = (task.main_blocked & set_of(info.number)) != 0;
    if (task.is_zombie || (thread == 0 && !main_blocks && is_ignored(task, info.number)) ||
        is_merged(task, info, thread)) {
        return true;
    }
    PendingSignal* signal = task.pending_count < most_pending || info.number < first_real_time
                                ? family->heap.make<PendingSignal>(info, thread)
                                : nullptr;
    if (signal) {
        task.pending.push_back(*signal);
        task.pending_count++;
        alert(task, thread != 0 || main_blocks ? thread : task.id);
    }
    return signal != nullptr;
}

std::optional<SignalInfo> take(Thread& thread, SignalSet wanted) {
    Task& task = *thread.task;
    if (task.pending_count == 0 && !has_signals_from_mpirun()) {
        return std::nullopt;
    }
    const LockGuard guard(family->lock);
    if (has_signals_from_mpirun()) {
        take_from_mpirun();
    }
    const SignalSet for_any = wanted & (thread.is_main() ? ~SignalSet{0} : task.main_blocked);
    PendingSignal* lowest = nullptr;
    for (PendingSignal* each = task.pending.first(); each; each = task.pending.after(*each)) {
        const SignalSet allowed = each->thread == 0           ? for_any
                                  : each->thread == thread.id ? wanted
                                                              : 0;
        if ((allowed & set_of(each->info.number)) != 0 &&
            (!lowest || each->info.number < lowest->info.number)) {
            lowest = each;
        }
    }
    if (!lowest) {
        return std::nullopt;
    }
    const SignalInfo info = lowest->info;
    if (info.code == SI_TIMER && info.sender < task.timers.size()) {
        task.timers[info.sender].overruns = static_cast<int32_t>(info.user);
    }
    task.pending.remove(*lowest);
    task.pending_count--;
    family->heap.destroy(lowest);
    return info;
}

bool claim(Thread& thread) {
    while (!thread.claimed && (thread.claimed = take(thread, ~thread.blocked))) {
        if (is_ignored(*thread.task, thread.claimed->number)) {
            thread.claimed.reset();
        }
    }
    return thread.claimed || must_end(thread);
}

bool interrupt() {
    Thread& self = current_thread();
    halting::on_wait(self);
    timers::expire_if_due();
    return claim(self);
}

void set_mask(Thread& thread, SignalSet blocked) {
    thread.blocked = blocked & ~unblockable;
    if (!thread.is_main()) {
        return;
    }
    Task& task = *thread.task;
    const LockGuard guard(family->lock);
    const SignalSet changed = std::exchange(task.main_blocked, thread.blocked) ^ thread.blocked;
    if ((changed & from_mpirun) != 0) {
        publish_caught();
    }
    if (task.pending.find([&](const PendingSignal& each) {
            return each.thread == 0 && (changed & thread.blocked & set_of(each.info.number)) != 0;
        })) {
        alert(task); // Another thread may take it now.
    }
}

void publish_caught() {
    SignalSet caught = 0;
    family->for_each_task([&](const Task& task) { caught |= caught_by(task); });
    if (process.block) {
        process.block->state.signals_caught = caught;
    }
}

/// A server has no rank's word, and nothing sends it a signal but itself.
static const std::atomic<uint32_t>& alert_word() {
    return process.block ? process.block->state.alert_word : family->news;
}

/// What was sent before the thread could hear it has not alerted it.
void listen(Thread& thread) {
    sys::kernel::listen(alert_word(), uint64_t{thread.task->id} << 32 | thread.id,
                        trap_stack_of(thread));
    if (thread.task->pending_count != 0 || has_signals_from_mpirun() || must_end(thread)) {
        alert(*thread.task, thread.id);
    }
}

void alert(const Task& task, uint32_t thread) {
    sys::kernel::alert(alert_word(), uint64_t{task.id} << 32 | thread,
                       thread != 0 ? UINT64_MAX : UINT64_MAX << 32);
}

TemporaryMask::TemporaryMask(const SignalSet* mask) {
    if (Thread& self = current_thread(); mask) {
        self.usual_mask = self.blocked;
        set_mask(self, *mask);
    }
}

TemporaryMask::~TemporaryMask() {
    if (Thread& self = current_thread(); self.usual_mask && !self.claimed) {
        set_mask(self, *std::exchange(self.usual_mask, std::nullopt));
    }
}

} // namespace signals

/// The deadlock detector takes a thread with a deadline for one that will go on.
Nanoseconds Wait::next_look() const {
    if (!for_signal || deadline != never) {
        return deadline;
    }
    const Thread& self = current_thread();
    const LockGuard guard(family->lock);
    const SignalSet hoped = (awaited & from_mpirun) | (caught_by(*self.task) & ~self.blocked);
    return hoped != 0 && !family->has_children(*self.task) ? sys::kernel::now() + 3600 * second
                                                           : never;
}

} // namespace barempi::liblinux
