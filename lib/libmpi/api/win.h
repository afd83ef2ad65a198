// What the bindings of one-sided communication share.
#pragma once

#include "libmpi/api/arguments.h"
#include "libmpi/rma/window.h"

namespace barempi::mpi::api {

using rma::Window;

inline Window& window_of(MPI_Win win) {
    return static_cast<Window&>(owner_of(win));
}

/// Null for MPI_PROC_NULL.
inline rma::Target* target_of(Window& window, int rank) {
    return rank == MPI_PROC_NULL ? nullptr : &window.target(checked_rank(rank, window.size()));
}

} // namespace barempi::mpi::api
