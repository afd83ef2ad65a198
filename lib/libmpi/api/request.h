// Finding a request by its handle, and starting a generalized one from C or from Fortran.
#pragma once

#include "libmpi/api/arguments.h"

namespace barempi::mpi::api {

/// Gives null for MPI_REQUEST_NULL.
[[gnu::always_inline]] inline RequestTable::Entry* request_of(MPI_Request handle) {
    RequestTable::Entry* entry = instance().requests.handles.find(handle);
    if (entry ? entry->ops && entry->ops->is_abandoned : handle != MPI_REQUEST_NULL) [[unlikely]] {
        fail(MPI_ERR_REQUEST, "a request is not one, or has been completed or freed already");
    }
    return entry;
}

/// Each returns an error code.
struct GeneralizedCallbacks {
    std::function<int(MPI_Status*)> query;
    std::function<int()> free;
    std::function<int(bool complete)> cancel;
};

MPI_Request start_generalized(GeneralizedCallbacks callbacks);

} // namespace barempi::mpi::api
