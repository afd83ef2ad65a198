// Synchronizing windows.
#include "libmpi/bindings/windows.h"

namespace barempi::mpi {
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

[[gnu::always_inline]] inline int flush(const char* function, int rank, MPI_Win win,
                                        bool is_local) {
    return on_window(function, win, [&](Window& window) {
        if (one_sided::Target* target = target_of(window, rank)) {
            window.flush(*target, is_local);
        }
    });
}

} // namespace
} // namespace barempi::mpi

using namespace barempi::mpi;
using one_sided::Hold;

BAREMPI_DEFINE(int, Win_fence, (int assertion, MPI_Win win)) {
    return on_window(__func__, win, [&](Window& window) {
        window.fence(checked_assertion(assertion, MPI_MODE_NOSTORE | MPI_MODE_NOPUT |
                                                      MPI_MODE_NOPRECEDE | MPI_MODE_NOSUCCEED));
    });
}

BAREMPI_DEFINE(int, Win_post, (MPI_Group group, int assertion, MPI_Win win)) {
    return on_window(__func__, win, [&](Window& window) {
        checked_assertion(assertion, MPI_MODE_NOCHECK | MPI_MODE_NOSTORE | MPI_MODE_NOPUT);
        window.post(ranks_of(group, window), assertion);
    });
}

BAREMPI_DEFINE(int, Win_start, (MPI_Group group, int assertion, MPI_Win win)) {
    return on_window(__func__, win, [&](Window& window) {
        window.start(ranks_of(group, window), checked_assertion(assertion, MPI_MODE_NOCHECK));
    });
}

BAREMPI_DEFINE(int, Win_complete, (MPI_Win win)) {
    return on_window(__func__, win, [](Window& window) { window.complete(); });
}

BAREMPI_DEFINE(int, Win_wait, (MPI_Win win)) {
    return on_window(__func__, win, [](Window& window) { window.finish_exposure(true); });
}

BAREMPI_DEFINE(int, Win_test, (MPI_Win win, int* flag)) {
    return on_window(__func__, win, [&](Window& window) {
        int& out = REQUIRED(flag);
        out = window.finish_exposure(false);
    });
}

BAREMPI_DEFINE(int, Win_lock, (int lock_type, int rank, int assertion, MPI_Win win)) {
    return on_window(__func__, win, [&](Window& window) {
        if (lock_type != MPI_LOCK_SHARED && lock_type != MPI_LOCK_EXCLUSIVE) {
            fail(MPI_ERR_LOCKTYPE,
                 "the lock type is neither MPI_LOCK_SHARED nor MPI_LOCK_EXCLUSIVE");
        }
        checked_assertion(assertion, MPI_MODE_NOCHECK);
        if (one_sided::Target* target = target_of(window, rank)) {
            window.lock(*target, lock_type == MPI_LOCK_SHARED ? Hold::shared : Hold::exclusive,
                        assertion);
        }
    });
}

BAREMPI_DEFINE(int, Win_unlock, (int rank, MPI_Win win)) {
    return on_window(__func__, win, [&](Window& window) {
        if (one_sided::Target* target = target_of(window, rank)) {
            window.unlock(*target);
        }
    });
}

BAREMPI_DEFINE(int, Win_lock_all, (int assertion, MPI_Win win)) {
    return on_window(__func__, win, [&](Window& window) {
        window.lock_all(checked_assertion(assertion, MPI_MODE_NOCHECK));
    });
}

BAREMPI_DEFINE(int, Win_unlock_all, (MPI_Win win)) {
    return on_window(__func__, win, [](Window& window) { window.unlock_all(); });
}

BAREMPI_DEFINE_FLAT(Win_flush, (int rank, MPI_Win win)) {
    return flush(__func__, rank, win, false);
}

BAREMPI_DEFINE_FLAT(Win_flush_local, (int rank, MPI_Win win)) {
    return flush(__func__, rank, win, true);
}

BAREMPI_DEFINE(int, Win_flush_all, (MPI_Win win)) {
    return on_window(__func__, win, [](Window& window) { window.flush_all(false); });
}

BAREMPI_DEFINE(int, Win_flush_local_all, (MPI_Win win)) {
    return on_window(__func__, win, [](Window& window) { window.flush_all(true); });
}

BAREMPI_DEFINE(int, Win_sync, (MPI_Win win)) {
    return on_window(__func__, win, [](Window& window) { window.sync(); });
}
