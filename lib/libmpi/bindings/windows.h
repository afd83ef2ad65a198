// What the bindings of one-sided communication share.
#pragma once

#include "libmpi/bindings/binding.h"
#include "libmpi/one_sided/window.h"

namespace barempi::mpi {

using one_sided::Window;

inline Window& window_of(MPI_Win win) {
    return static_cast<Window&>(companion_of(win));
}

/// Runs `body(window)`. An error goes to the window's handler.
template <typename Body>
[[gnu::always_inline]] inline int on_window(const char* function, MPI_Win win, Body body) {
    return guarded(function, as_comm(win), [&] { body(window_of(win)); });
}

/// Null for MPI_PROC_NULL.
inline one_sided::Target* target_of(Window& window, int rank) {
    return rank == MPI_PROC_NULL ? nullptr : &window.target(checked_rank(rank, window.size()));
}

} // namespace barempi::mpi
