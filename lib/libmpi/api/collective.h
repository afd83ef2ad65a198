// How a collective's body is run. One body serves its blocking, non-blocking and persistent forms.
// It gets a schedule, and checks all its arguments before it adds a message to that.
#pragma once

#include "libmpi/api/arguments.h"
#include "libmpi/coll/schedule.h"
#include "libmpi/pt2pt/status.h"

namespace barempi::mpi::api {

using coll::BlockList;
using coll::Blocks;
using coll::Schedule;

/// What the request of a non-blocking or persistent collective does.
class CollectiveOps final : public RequestOps {
  public:
    CollectiveOps() : RequestOps(Kind::collective) {}

    void start(Request& /*request*/) override { schedule->play(); }
    void report(const Request& request, MPI_Status* status) override {
        set_status(status, empty_envelope, 0);
        if (request.error != MPI_SUCCESS) {
            schedule->check();
        }
    }

    std::optional<Schedule> schedule;
};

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
