// Signals, as far as abort, assert and raise need them. Nothing outside a rank sends it one, and a
// handler is remembered but never run: a signal is either ignored or the end of the process.
#include "liblinux/linux.h"

#include <csignal>

namespace barempi::liblinux {
namespace {

constexpr int signal_count = 64;

struct Action {
    uint64_t handler, flags, restorer, mask;
};

constinit std::array<Action, signal_count> actions{};
constinit uint64_t blocked = 0;

int64_t set_action(int signal, const Action* wanted, Action* old) {
    if (signal < 1 || signal > signal_count) {
        return -EINVAL;
    }
    const Action before =
        wanted ? std::exchange(actions[signal - 1], *wanted) : actions[signal - 1];
    if (old) {
        *old = before;
    }
    return 0;
}

int64_t set_mask(int how, const uint64_t* wanted, uint64_t* old) {
    const uint64_t before = blocked;
    if (wanted) {
        blocked = how == SIG_BLOCK     ? before | *wanted
                  : how == SIG_UNBLOCK ? before & ~*wanted
                                       : *wanted;
    }
    if (old) {
        *old = before;
    }
    return 0;
}

int64_t send(int target, int signal) {
    constexpr uint64_t ignore = 1; // SIG_IGN
    if (signal < 0 || signal > signal_count) {
        return -EINVAL;
    }
    if (target != 0 && !is_own_thread(target)) {
        return -ESRCH;
    }
    if (signal == 0 || signal == SIGCHLD || signal == SIGCONT || signal == SIGURG ||
        signal == SIGWINCH || (signal != SIGKILL && actions[signal - 1].handler == ignore)) {
        return 0;
    }
    sys::kernel::exit(sys::Cause::signalled, signal);
}

} // namespace

Answer signal_call(const Call& call) {
    switch (call.number) {
    case __NR_rt_sigaction:
        return set_action(call.integer(0), call.pointer<Action>(1), call.pointer<Action>(2));
    case __NR_rt_sigprocmask:
        return set_mask(call.integer(0), call.pointer<uint64_t>(1), call.pointer<uint64_t>(2));
    case __NR_kill:
    case __NR_tkill:
        return send(call.integer(0), call.integer(1));
    case __NR_tgkill:
        return send(call.integer(1), call.integer(2));
    default:
        return std::nullopt;
    }
}

} // namespace barempi::liblinux
