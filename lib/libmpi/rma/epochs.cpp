#include "libmpi/rma/epochs.h"

#include "libmpi/coll/internal.h"

namespace barempi::mpi::rma {
namespace {

/// The tags of the signals.
constexpr int posted_tag = 0;
constexpr int completed_tag = 1;

bool checks(int assertion) {
    return (assertion & MPI_MODE_NOCHECK) == 0;
}

} // namespace

[[gnu::noinline]] void Epochs::use_fence(const Target& target) {
    if (fence_ == Fence::closed) {
        fail(MPI_ERR_RMA_SYNC,
             "no epoch is open for rank %d; begin one with a fence, a lock or MPI_Win_start",
             target.rank);
    }
    fence_ = Fence::open;
}

void Epochs::check_all_closed() const {
    check_no_access_epoch(false);
    if (posted_) {
        fail(MPI_ERR_RMA_SYNC, "the epoch of MPI_Win_post is still open");
    }
}

/// With `may_lock`, other locks may be held.
void Epochs::check_no_access_epoch(bool may_lock) const {
    const char* opener = fence_ == Fence::open     ? "MPI_Win_fence"
                         : started_                ? "MPI_Win_start"
                         : is_all_locked_          ? "MPI_Win_lock_all"
                         : locks_ > 0 && !may_lock ? "MPI_Win_lock"
                                                   : nullptr;
    if (opener) {
        fail(MPI_ERR_RMA_SYNC, "the epoch of %s is still open", opener);
    }
}

void Epochs::fence(int assertion) {
    fence_ = Fence::closed;
    check_no_access_epoch(false);
    origin_.complete_all(false);
    coll::synchronize(origin_.communicator);
    fence_ = (assertion & MPI_MODE_NOSUCCEED) == 0 ? Fence::pending : Fence::closed;
    origin_.check_refusals();
}

void Epochs::signal(Signals& requests, std::span<const int> ranks, int tag, bool receives) {
    for (const int rank : ranks) {
        Request& request = requests.emplace_back(origin_.about(origin_.targets[rank]));
        request.is_receive = receives;
        request.envelope = {origin_.communicator.context,
                            receives ? rank : origin_.communicator.rank(), tag};
        Engine& engine = origin_.engine;
        receives ? engine.start_receive(request) : engine.start_send(request);
    }
}

void Epochs::await_signals(Signals& requests) {
    for (const Request& request : requests) {
        origin_.engine.progress.wait_for(request);
    }
}

void Epochs::post(std::span<const int> origins, int assertion) {
    if (posted_) {
        fail(MPI_ERR_RMA_SYNC, "the epoch of an earlier MPI_Win_post is still open");
    }
    signal(posted_.emplace(&origin_.engine.pool), origins, completed_tag, true);
    if (checks(assertion)) {
        signal(*posted_, origins, posted_tag, false);
    }
}

void Epochs::start(std::span<const int> targets, int assertion) {
    check_no_access_epoch(false);
    started_.emplace(targets.begin(), targets.end());
    fence_ = Fence::closed;
    if (checks(assertion)) {
        Signals posts(&origin_.engine.pool);
        signal(posts, targets, posted_tag, true);
        await_signals(posts);
    }
    for (const int rank : targets) {
        origin_.targets[rank].is_started = true;
    }
}

void Epochs::complete() {
    if (!started_) {
        fail(MPI_ERR_RMA_SYNC, "no epoch of MPI_Win_start is open");
    }
    origin_.complete_all(false);
    Signals completions(&origin_.engine.pool);
    signal(completions, *started_, completed_tag, false);
    await_signals(completions);
    for (const int rank : *started_) {
        origin_.targets[rank].is_started = false;
    }
    started_.reset();
    origin_.check_refusals();
}

bool Epochs::finish_exposure(bool blocks) {
    if (!posted_) {
        fail(MPI_ERR_RMA_SYNC, "no epoch of MPI_Win_post is open");
    }
    for (const Request& request : *posted_) {
        if (!blocks && !origin_.engine.progress.test([&] { return request.complete; }, &request)) {
            return false;
        }
    }
    await_signals(*posted_);
    posted_.reset();
    return true;
}

void Epochs::acquire(Target& target, LockType type, int assertion) {
    target.held = type;
    target.has_lock = checks(assertion);
    if (target.has_lock && !origin_.is_all_mapped) {
        origin_.send(target, {.kind = Operation::Kind::lock, .has_reply = true, .lock_type = type});
        origin_.await_replies(target, Request::Subject::lock);
    } else if (target.has_lock) {
        TicketLock& shared = *target.lock;
        if (const uint64_t ticket = shared.draw(type); !shared.admits(type, ticket)) {
            const Request about = origin_.about(target, Request::Subject::lock);
            shared.toggle_waiting(origin_.communicator.rank());
            origin_.engine.progress.wait([&] { return shared.admits(type, ticket); }, &about);
            shared.toggle_waiting(origin_.communicator.rank());
        }
    }
}

/// The unlock is complete once the target has answered.
void Epochs::release(Target& target) {
    const LockType type = std::exchange(target.held, LockType::none);
    if (!std::exchange(target.has_lock, false)) {
        origin_.ask_confirmation(target);
    } else if (!origin_.is_all_mapped) {
        origin_.await_transfers(target); // The unlock could overtake them.
        origin_.send(target,
                     {.kind = Operation::Kind::unlock, .has_reply = true, .lock_type = type});
    } else {
        target.lock->release(type);
        target.lock->for_each_waiting([&](int rank) {
            origin_.engine.active_messages.send(origin_.peer_of(origin_.targets[rank]),
                                                {bytes_of(Operation{Operation::Kind::wake})});
        });
    }
}

void Epochs::lock(Target& target, LockType type, int assertion) {
    check_no_access_epoch(true);
    if (target.held != LockType::none) {
        fail(MPI_ERR_RMA_SYNC, "this rank holds the lock of rank %d already", target.rank);
    }
    fence_ = Fence::closed;
    locks_++;
    acquire(target, type, assertion);
}

void Epochs::unlock(Target& target) {
    if (target.held == LockType::none || is_all_locked_) {
        fail(MPI_ERR_RMA_SYNC, "no epoch of MPI_Win_lock is open for rank %d", target.rank);
    }
    locks_--;
    release(target);
    origin_.await_replies(target);
    sync();
    Origin::check_refusal(target);
}

/// It locks one after another. Two ranks that asked for all at once could each get some, and then
/// wait behind exclusive requests for the other's.
void Epochs::lock_all(int assertion) {
    check_no_access_epoch(false);
    is_all_locked_ = true;
    fence_ = Fence::closed;
    for (int rank = 0; checks(assertion) && rank < origin_.communicator.size(); rank++) {
        acquire(origin_.targets[rank], LockType::shared, assertion);
    }
    origin_.targets.held_by_others = LockType::shared;
    for (auto& [rank, target] : origin_.targets.used) {
        target.held = LockType::shared;
    }
}

void Epochs::unlock_all() {
    if (!std::exchange(is_all_locked_, false)) {
        fail(MPI_ERR_RMA_SYNC, "no epoch of MPI_Win_lock_all is open");
    }
    origin_.targets.held_by_others = LockType::none;
    for (auto& [rank, target] : origin_.targets.used) {
        release(target);
    }
    origin_.complete_all(false);
    sync();
    origin_.check_refusals();
}

[[gnu::noinline]] void Epochs::flush_remote(Target& target, bool is_local) {
    if (target.held == LockType::none) {
        fail(MPI_ERR_RMA_SYNC, "this rank holds no lock of rank %d", target.rank);
    }
    if (!is_local) {
        origin_.ask_confirmation(target);
    }
    origin_.await_replies(target);
    Origin::check_refusal(target);
}

void Epochs::flush_all(bool is_local) {
    if (locks_ == 0 && !is_all_locked_) {
        fail(MPI_ERR_RMA_SYNC, "this rank holds no lock of the window");
    }
    origin_.complete_all(is_local);
    sync();
    origin_.check_refusals();
}

} // namespace barempi::mpi::rma
