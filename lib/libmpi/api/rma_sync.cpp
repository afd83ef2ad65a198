// Synchronizing windows.
#include "libmpi/api/win.h"

namespace barempi::mpi::api {
namespace {

int checked_assertion(int assertion, int allowed) {
    if ((assertion & ~allowed) != 0) {
        fail(MPI_ERR_ASSERT, "the assertion %d is not one that this call takes", assertion);
    }
    return assertion;
}

std::vector<int> ranks_of(MPI_Group group, Window& window) {
    std::vector<int> ranks = ranks_in(group_of(group), window.communicator->local_group());
    if (std::ranges::count(ranks, MPI_UNDEFINED) > 0) {
        fail(MPI_ERR_GROUP, "the group has a process that is not in the window");
    }
    return ranks;
}

[[gnu::always_inline]] inline void flush(int rank, MPI_Win win, bool is_local) {
    Window& window = window_of(win);
    if (rma::Target* target = target_of(window, rank)) {
        window.epochs.flush(*target, is_local);
    }
}

using rma::LockType;

void MPI_Win_fence(int assertion, MPI_Win win) {
    window_of(win).epochs.fence(checked_assertion(
        assertion, MPI_MODE_NOSTORE | MPI_MODE_NOPUT | MPI_MODE_NOPRECEDE | MPI_MODE_NOSUCCEED));
}

void MPI_Win_post(MPI_Group group, int assertion, MPI_Win win) {
    Window& window = window_of(win);
    checked_assertion(assertion, MPI_MODE_NOCHECK | MPI_MODE_NOSTORE | MPI_MODE_NOPUT);
    window.epochs.post(ranks_of(group, window), assertion);
}

void MPI_Win_start(MPI_Group group, int assertion, MPI_Win win) {
    Window& window = window_of(win);
    window.epochs.start(ranks_of(group, window), checked_assertion(assertion, MPI_MODE_NOCHECK));
}

void MPI_Win_complete(MPI_Win win) {
    window_of(win).epochs.complete();
}

void MPI_Win_wait(MPI_Win win) {
    window_of(win).epochs.finish_exposure(true);
}

void MPI_Win_test(MPI_Win win, int* flag) {
    Window& window = window_of(win);
    int& out = REQUIRED(flag);
    out = window.epochs.finish_exposure(false);
}

void MPI_Win_lock(int lock_type, int rank, int assertion, MPI_Win win) {
    Window& window = window_of(win);
    if (lock_type != MPI_LOCK_SHARED && lock_type != MPI_LOCK_EXCLUSIVE) {
        fail(MPI_ERR_LOCKTYPE, "the lock type is neither MPI_LOCK_SHARED nor MPI_LOCK_EXCLUSIVE");
    }
    checked_assertion(assertion, MPI_MODE_NOCHECK);
    if (rma::Target* target = target_of(window, rank)) {
        window.epochs.lock(*target,
                           lock_type == MPI_LOCK_SHARED ? LockType::shared : LockType::exclusive,
                           assertion);
    }
}

void MPI_Win_unlock(int rank, MPI_Win win) {
    Window& window = window_of(win);
    if (rma::Target* target = target_of(window, rank)) {
        window.epochs.unlock(*target);
    }
}

void MPI_Win_lock_all(int assertion, MPI_Win win) {
    window_of(win).epochs.lock_all(checked_assertion(assertion, MPI_MODE_NOCHECK));
}

void MPI_Win_unlock_all(MPI_Win win) {
    window_of(win).epochs.unlock_all();
}

void MPI_Win_flush(int rank, MPI_Win win) {
    flush(rank, win, false);
}

void MPI_Win_flush_local(int rank, MPI_Win win) {
    flush(rank, win, true);
}

void MPI_Win_flush_all(MPI_Win win) {
    window_of(win).epochs.flush_all(false);
}

void MPI_Win_flush_local_all(MPI_Win win) {
    window_of(win).epochs.flush_all(true);
}

void MPI_Win_sync(MPI_Win win) {
    window_of(win).epochs.sync();
}

} // namespace
} // namespace barempi::mpi::api

#include "entry_points/rma_sync.inc"
