#include "libmpi/pt2pt/progress.h"

#include "sys_arch.h"

namespace barempi::mpi {

Progress::Progress(Transport& transport, Backlog& backlog, Sender& sender, Receiver& receiver,
                   const ObjectNames& names)
    : lock([&transport] { transport.wake_sleeper(); }), transport_(transport), backlog_(backlog),
      sender_(sender), receiver_(receiver), reporter_(transport.state(), receiver, names) {}

[[gnu::flatten]] void Progress::wait_until_complete(const Request& request) {
    wait([&] { return request.complete; }, &request);
}

[[gnu::flatten, gnu::noinline]] bool Progress::poll() noexcept {
    return poll_inline();
}

[[gnu::noinline]] void Progress::give_way() {
    poll();
    share_core();
}

[[gnu::noinline]] bool Progress::work_off_backlog() noexcept {
    bool was_active = sender_.serve_blocked_peers();
    was_active |= receiver_.settle_with_finalized();
    was_active |= run_hooks();
    const bool has_forgotten_all = transport_.forget_departed(receiver_);
    backlog_.is_pending = !backlog_.blocked.empty() || !backlog_.hooks.empty() ||
                          receiver_.has_finalized_peers() || !has_forgotten_all;
    return was_active;
}

/// A hook may poll, and so come back here. The outer call then runs the hooks that are new.
bool Progress::run_hooks() {
    if (backlog_.hooks.empty() || std::exchange(is_in_hook_, true)) {
        return false;
    }
    while (ProgressHook* hook = backlog_.hooks.pop_front()) {
        hook->advance();
    }
    is_in_hook_ = false;
    return true;
}

[[gnu::noinline]] void Progress::sleep_unless(FunctionRef<bool()> done, const Request* subject) {
    transport_.announce_sleep();
    receiver_.refused_from = ProcessId::none;
    if (poll()) {
        lock.notify_all();
    } else if (!done()) {
        reporter_.show_asleep(subject, [&] {
            auto sleep = [&] { transport_.sleep(); };
            lock.is_needed() ? lock.unlock_during(sleep) : sleep();
        });
    }
    transport_.end_sleep();
}

[[gnu::noinline]] void Progress::wait_among_threads(FunctionRef<bool()> done,
                                                    const Request* subject) {
    lock.notify_all(); // This call may have completed another thread's request on its way here.
    while (lock.has_poller() && !done()) {
        reporter_.show_asleep(subject, [&] { lock.wait(); });
    }
    if (lock.has_poller()) {
        lock.interrupt_poller();
        return;
    }
    lock.set_poller(true);
    for (Spin spin; !done();) {
        if (poll()) {
            spin = {};
            lock.notify_all();
            if (lock.is_contended() && !done()) {
                lock.unlock_during([&] { transport_.yield(); });
            }
        } else if (lock.is_contended() || must_sleep(spin)) {
            sleep_unless(done, subject);
            spin = {};
        }
    }
    lock.set_poller(false);
    lock.notify_all();
}

bool Progress::has_time_to_spin(Spin& spin) const {
    sys::arch::relax();
    const Nanoseconds now = sys::now();
    if (spin.end == 0) {
        spin.end = now + transport_.spin_time();
    }
    return now < spin.end;
}

/// A program that polls would otherwise use up its time slice while the rank that it awaits cannot
/// run.
void Progress::share_core() {
    if (lock.is_needed() && (transport_.is_crowded() || lock.is_contended())) {
        lock.yield_on_leaving();
    } else if (transport_.is_crowded()) {
        transport_.yield();
    }
}

} // namespace barempi::mpi
