// How a collective's body is run. One body serves its blocking, non-blocking and persistent forms.
// It gets a schedule, and checks all its arguments before it adds a message to that.
#pragma once

#include "libmpi/api/arguments.h"
#include "libmpi/coll/schedule.h"

namespace barempi::mpi::api {

using coll::BlockList;
using coll::Blocks;
using coll::Schedule;

template <typename Body>
[[gnu::always_inline]] inline int run_collective(const char* function, MPI_Comm comm,
                                                 coll::Kind kind, Body body) {
    return guarded(function, comm, [&] {
        Schedule schedule(communicator_of(comm), kind, nullptr);
        body(schedule);
        schedule.commit();
        if (schedule.size() == 1) [[unlikely]] {
            schedule.communicator().engine().progress.poll_now_and_then();
        }
        schedule.check();
    });
}

int start_collective(const char* function, MPI_Comm comm, coll::Kind kind, MPI_Request* request,
                     FunctionRef<void(Schedule&)> body);
int plan_collective(const char* function, MPI_Comm comm, MPI_Info info, MPI_Request* request,
                    FunctionRef<void(Schedule&)> body);

/// An intercommunicator has no MPI_IN_PLACE, so there it is refused as a buffer.
inline bool is_in_place(const Schedule& schedule, const void* buffer) {
    return buffer == MPI_IN_PLACE && !schedule.is_inter();
}

} // namespace barempi::mpi::api
