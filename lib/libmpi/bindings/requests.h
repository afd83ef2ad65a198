// Generalized requests, for C's bindings and for Fortran's.
#pragma once

#include "libmpi/include/mpi.h"

#include <functional>

namespace barempi::mpi {

/// Each returns an error code.
struct GeneralizedCallbacks {
    std::function<int(MPI_Status*)> query;
    std::function<int()> free;
    std::function<int(bool complete)> cancel;
};

MPI_Request start_generalized(GeneralizedCallbacks callbacks);

} // namespace barempi::mpi
