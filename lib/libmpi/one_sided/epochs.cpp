// A window's synchronization. A call that opens an epoch waits until the targets are ready, so no
// access ever has to be held back.
#include "libmpi/collectives/agreement.h"
#include "libmpi/one_sided/window.h"

namespace barempi::mpi::one_sided {
namespace {

/// Of the empty messages on the window's communicator.
constexpr int posted_tag = 0;
constexpr int completed_tag = 1;

bool checks(int assertion) {
    return (assertion & MPI_MODE_NOCHECK) == 0;
}

} // namespace

/// Any reply confirms all the orders before it.
void Window::ask_confirmation(Target& target) {
    if (target.replies.is_unconfirmed) {
        send(target, {.kind = Order::Kind::access, .has_reply = true});
    }
}

void Window::await_replies(Target& target, Request::Errand errand) {
    if (const Replies& replies = target.replies; !replies.awaited.empty()) {
        const uint64_t due = replies.taken + replies.awaited.size();
        const Request about = subject(target, errand);
        communicator->engine().wait([&] { return replies.taken >= due; }, &about);
    }
}

void Window::complete_all(bool is_local) {
    if (is_all_shared_) {
        return;
    }
    for (Target& target : is_local ? std::span<Target>() : targets_) {
        ask_confirmation(target);
    }
    for (Target& target : targets_) {
        await_replies(target);
    }
}

void Window::check_refusal(Target& target) const {
    if (std::exchange(target.replies.was_refused, false)) {
        fail(MPI_ERR_RMA_RANGE,
             "an access was to memory that rank %d has not attached to the window", target.rank);
    }
}

void Window::check_refusals() {
    for (Target& target : flavor_ == MPI_WIN_FLAVOR_DYNAMIC ? targets_ : std::span<Target>()) {
        check_refusal(target);
    }
}

/// With `may_lock`, other locks may be held.
void Window::check_no_epoch(bool may_lock) const {
    const char* opener = fence_ == Fence::open     ? "MPI_Win_fence"
                         : started_                ? "MPI_Win_start"
                         : is_all_locked_          ? "MPI_Win_lock_all"
                         : locks_ > 0 && !may_lock ? "MPI_Win_lock"
                                                   : nullptr;
    if (opener) {
        fail(MPI_ERR_RMA_SYNC, "the epoch of %s is still open", opener);
    }
}

void Window::fence(int assertion) {
    fence_ = Fence::closed;
    check_no_epoch(false);
    complete_all(false);
    collectives::meet(*communicator);
    fence_ = (assertion & MPI_MODE_NOSUCCEED) == 0 ? Fence::ajar : Fence::closed;
    check_refusals();
}

void Window::signal(Signals& requests, std::span<const int> ranks, int tag, bool receives) {
    for (const int rank : ranks) {
        Request& request = requests.emplace_back(subject(targets_[rank]));
        request.is_receive = receives;
        request.envelope = {receives ? communicator->context()
                                     : communicator->contact(rank).context,
                            receives ? rank : communicator->rank(), tag};
        Engine& engine = communicator->engine();
        receives ? engine.start_receive(request) : engine.start_send(request);
    }
}

void Window::await_signals(Signals& requests) {
    for (const Request& request : requests) {
        communicator->engine().wait_for(request);
    }
}

void Window::post(std::span<const int> origins, int assertion) {
    if (posted_) {
        fail(MPI_ERR_RMA_SYNC, "the epoch of an earlier MPI_Win_post is still open");
    }
    signal(posted_.emplace(&bookkeeping()), origins, completed_tag, true);
    if (checks(assertion)) {
        signal(*posted_, origins, posted_tag, false);
    }
}

void Window::start(std::span<const int> targets, int assertion) {
    check_no_epoch(false);
    started_.emplace(targets.begin(), targets.end());
    fence_ = Fence::closed;
    if (checks(assertion)) {
        Signals posts(&bookkeeping());
        signal(posts, targets, posted_tag, true);
        await_signals(posts);
    }
    for (const int rank : targets) {
        targets_[rank].is_started = true;
    }
}

void Window::complete() {
    if (!started_) {
        fail(MPI_ERR_RMA_SYNC, "no epoch of MPI_Win_start is open");
    }
    complete_all(false);
    Signals completions(&bookkeeping());
    signal(completions, *started_, completed_tag, false);
    await_signals(completions);
    for (const int rank : *started_) {
        targets_[rank].is_started = false;
    }
    started_.reset();
    check_refusals();
}

bool Window::finish_exposure(bool blocks) {
    if (!posted_) {
        fail(MPI_ERR_RMA_SYNC, "no epoch of MPI_Win_post is open");
    }
    for (const Request& request : *posted_) {
        if (!blocks && !communicator->engine().test([&] { return request.complete; }, &request)) {
            return false;
        }
    }
    await_signals(*posted_);
    posted_.reset();
    return true;
}

void Window::acquire(Target& target, Hold hold, int assertion) {
    fence_ = Fence::closed;
    locks_++;
    target.hold = hold;
    target.has_lock = checks(assertion);
    if (target.has_lock && !is_all_shared_) {
        send(target, {.kind = Order::Kind::lock, .has_reply = true, .hold = hold});
        await_replies(target, Request::Errand::lock);
    } else if (target.has_lock) {
        Guard& guard = *target.guard;
        if (const uint64_t ticket = guard.draw(hold); !guard.admits(hold, ticket)) {
            const Request about = subject(target, Request::Errand::lock);
            guard.toggle_waiting(communicator->rank());
            communicator->engine().wait([&] { return guard.admits(hold, ticket); }, &about);
            guard.toggle_waiting(communicator->rank());
        }
    }
}

/// It is complete once the target has answered.
void Window::release(Target& target) {
    const Hold hold = std::exchange(target.hold, Hold::none);
    locks_--;
    if (!target.has_lock) {
        ask_confirmation(target);
    } else if (!is_all_shared_) {
        send(target, {.kind = Order::Kind::unlock, .has_reply = true, .hold = hold});
    } else {
        target.guard->release(hold);
        target.guard->for_each_waiting([&](int rank) {
            communicator->engine().send_parcel(peer_of(targets_[rank]),
                                               {bytes_of(Order{Order::Kind::wake})});
        });
    }
}

void Window::lock(Target& target, Hold hold, int assertion) {
    check_no_epoch(true);
    if (target.hold != Hold::none) {
        fail(MPI_ERR_RMA_SYNC, "this rank holds the lock of rank %d already", target.rank);
    }
    acquire(target, hold, assertion);
}

void Window::unlock(Target& target) {
    if (target.hold == Hold::none || is_all_locked_) {
        fail(MPI_ERR_RMA_SYNC, "no epoch of MPI_Win_lock is open for rank %d", target.rank);
    }
    release(target);
    await_replies(target);
    sync();
    check_refusal(target);
}

/// One after another: two ranks that asked for all at once could each get some, and then wait
/// behind exclusive requests for the other's.
void Window::lock_all(int assertion) {
    check_no_epoch(false);
    is_all_locked_ = true;
    for (Target& target : targets_) {
        acquire(target, Hold::shared, assertion);
    }
}

void Window::unlock_all() {
    if (!std::exchange(is_all_locked_, false)) {
        fail(MPI_ERR_RMA_SYNC, "no epoch of MPI_Win_lock_all is open");
    }
    for (Target& target : targets_) {
        release(target);
    }
    complete_all(false);
    sync();
    check_refusals();
}

[[gnu::noinline]] void Window::flush_remote(Target& target, bool is_local) {
    if (target.hold == Hold::none) {
        fail(MPI_ERR_RMA_SYNC, "this rank holds no lock of rank %d", target.rank);
    }
    if (!is_local) {
        ask_confirmation(target);
    }
    await_replies(target);
    check_refusal(target);
}

void Window::flush_all(bool is_local) {
    if (locks_ == 0) {
        fail(MPI_ERR_RMA_SYNC, "this rank holds no lock of the window");
    }
    complete_all(is_local);
    sync();
    check_refusals();
}

} // namespace barempi::mpi::one_sided
