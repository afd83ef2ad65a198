// The calls that send signals, wait for them, and say what they do.
#include "liblinux/clocks.h"
#include "liblinux/delivery.h"
#include "liblinux/signal_frame.h"
#include "liblinux/signal_queue.h"
#include "liblinux/threads.h"
#include "liblinux/timers.h"

#include <csignal>

namespace barempi::liblinux {
namespace {

constexpr SignalSet of_faults = set_of(SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP);
constexpr SignalSet stopping = set_of(SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU);

int64_t set_action(int number, const SignalAction* wanted, SignalAction* old) {
    if (number < 1 || number > signal_count ||
        (wanted && (number == SIGKILL || number == SIGSTOP))) {
        return -EINVAL;
    }
    Task& task = own_task();
    const LockGuard guard(family->lock);
    const SignalAction before = task.actions[number - 1];
    if (wanted) {
        task.actions[number - 1] = *wanted;
        if (signals::is_ignored(task, number)) {
            signals::discard_if(task, [&](auto& each) { return each.info.number == number; });
        }
        if (wanted->has_handler() && (set_of(number) & of_faults) != 0) {
            signals::trap_faults();
        }
        signals::publish_caught();
    }
    if (old) {
        *old = before;
    }
    return 0;
}

int64_t change_mask(int how, const SignalSet* wanted, SignalSet* old) {
    Thread& self = current_thread();
    const SignalSet before = self.blocked;
    if (wanted && how != SIG_BLOCK && how != SIG_UNBLOCK && how != SIG_SETMASK) {
        return -EINVAL;
    }
    if (wanted) {
        signals::set_mask(self, how == SIG_BLOCK     ? before | *wanted
                                : how == SIG_UNBLOCK ? before & ~*wanted
                                                     : *wanted);
    }
    if (old) {
        *old = before;
    }
    return 0;
}

int64_t set_stack(const SignalStack* wanted, SignalStack* old) {
    SignalStack& stack = current_thread().signal_stack;
    const bool is_on_it = stack.holds(address_of(__builtin_frame_address(0)));
    const SignalStack before{stack.base,
                             stack.size == 0 ? SS_DISABLE
                             : is_on_it      ? SS_ONSTACK
                                             : 0,
                             stack.size};
    if (wanted && (is_on_it || (wanted->flags & ~(SS_DISABLE | SS_ONSTACK)) != 0)) {
        return is_on_it ? -EPERM : -EINVAL;
    }
    if (wanted && (wanted->flags & SS_DISABLE) == 0 && wanted->size < largest_signal_frame) {
        return -ENOMEM;
    }
    if (wanted) {
        stack = (wanted->flags & SS_DISABLE) != 0 ? SignalStack{} : *wanted;
    }
    if (old) {
        *old = before;
    }
    return 0;
}

int64_t list_pending(SignalSet* out) {
    Thread& self = current_thread();
    signals::take(self, 0); // This brings in those from mpirun.
    const LockGuard guard(family->lock);
    *out = 0;
    self.task->pending.find([&](const PendingSignal& each) {
        *out |= each.thread == 0 || each.thread == self.id ? set_of(each.info.number) : 0;
        return false;
    });
    *out &= self.blocked;
    return 0;
}

int64_t suspend(const SignalSet* mask) {
    const signals::TemporaryMask temporary(mask);
    return wait_unless_signalled([] { return Answer(); },
                                 {.if_signalled = -EINTR, .for_signal = true});
}

int64_t await(SignalSet wanted, siginfo_t* out, const timespec* timeout) {
    const auto deadline = deadline_of(timeout);
    if (!deadline) {
        return -EINVAL;
    }
    wanted &= ~set_of(SIGKILL, SIGSTOP);
    Thread& self = current_thread();
    std::optional<SignalInfo> info;
    const int64_t result = wait_unless_signalled(
        [&] {
            timers::expire_if_due();
            info = signals::take(self, wanted);
            return info ? Answer(0) : std::nullopt;
        },
        {.deadline = *deadline, .if_signalled = -EINTR, .for_signal = true, .awaited = wanted});
    if (!info && self.claimed && (set_of(self.claimed->number) & wanted) != 0) {
        std::swap(info, self.claimed); // It was not blocked, and came between the two looks.
    }
    if (info && out) {
        *out = {};
        __builtin_memcpy(out, &*info, sizeof *info);
    }
    return info ? info->number : result == -ETIMEDOUT ? -EAGAIN : result;
}

/// `target` is as `kill` takes it, and reaches only the processes of this rank.
int64_t send(const Call& call, int target, uint32_t thread, const SignalInfo& info) {
    if (info.number < 0 || info.number > signal_count) {
        return -EINVAL;
    }
    const Task& own = own_task();
    if (thread != 0 && (target == static_cast<int>(own.id) ? !is_own_thread(thread)
                                                           : static_cast<int>(thread) != target)) {
        return -ESRCH;
    }
    int64_t result = -ESRCH;
    {
        const LockGuard guard(family->lock);
        family->for_each_task([&](Task& task) {
            const bool is_meant = target > 0 ? task.id == static_cast<uint32_t>(target)
                                  : target == -1
                                      ? &task != &own
                                      : task.group == (target == 0 ? own.group : 0U - target);
            if (!is_meant || info.number == 0) {
                result = is_meant ? 0 : result;
            } else if ((set_of(info.number) & stopping) != 0 &&
                       task.actions[info.number - 1].handler == SignalAction::by_default) {
                result = -ENOSYS;
            } else {
                result = signals::post(task, info, thread) ? 0 : -EAGAIN;
            }
        });
    }
    return result == -ENOSYS ? refuse(call, "SIGSTOP") : result;
}

SignalInfo from_us(int number, int code) {
    return {.number = number, .code = code, .sender = own_task().id, .user = user_id};
}

SignalInfo given(const Call& call, size_t first) {
    SignalInfo info = *call.pointer<SignalInfo>(first + 1);
    info.number = call.integer(first);
    return info;
}

} // namespace

Answer signal_call(const Call& call) {
    switch (call.number) {
    case __NR_rt_sigaction:
        return set_action(call.integer(0), call.pointer<SignalAction>(1),
                          call.pointer<SignalAction>(2));
    case __NR_rt_sigprocmask:
        return change_mask(call.integer(0), call.pointer<SignalSet>(1), call.pointer<SignalSet>(2));
    case __NR_rt_sigreturn:
        signals::return_from_handler();
    case __NR_sigaltstack:
        return set_stack(call.pointer<SignalStack>(0), call.pointer<SignalStack>(1));
    case __NR_rt_sigpending:
        return list_pending(call.pointer<SignalSet>(0));
    case __NR_rt_sigsuspend:
        return suspend(call.pointer<SignalSet>(0));
    case __NR_rt_sigtimedwait:
        return await(*call.pointer<SignalSet>(0), call.pointer<siginfo_t>(1),
                     call.pointer<timespec>(2));
    case __NR_kill:
        return send(call, call.integer(0), 0, from_us(call.integer(1), SI_USER));
    case __NR_tkill:
        return send(call, static_cast<int>(own_task().id), call.integer(0),
                    from_us(call.integer(1), SI_TKILL));
    case __NR_tgkill:
        return send(call, call.integer(0), call.integer(1), from_us(call.integer(2), SI_TKILL));
    case __NR_rt_sigqueueinfo:
        return send(call, call.integer(0), 0, given(call, 1));
    case __NR_rt_tgsigqueueinfo:
        return send(call, call.integer(0), call.integer(1), given(call, 2));
    default:
        return std::nullopt;
    }
}

} // namespace barempi::liblinux
