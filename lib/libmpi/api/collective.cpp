#include "libmpi/api/collective.h"

namespace barempi::mpi::api {
namespace {

/// Gives a request whose steps have been recorded, and not played yet.
Request& record_collective(MPI_Comm comm, coll::Kind kind, MPI_Request* request,
                           FunctionRef<void(Schedule&)> body) {
    Communicator& communicator = communicator_of(comm);
    MPI_Request& handle = REQUIRED(request);
    auto& entry = instance().requests.add(std::make_unique<CollectiveOps>(), comm);
    auto& schedule = static_cast<CollectiveOps*>(entry.ops)->schedule;
    try {
        body(schedule.emplace(communicator, kind, &entry));
        schedule->commit();
    } catch (...) {
        if (current_error().code == MPI_ERR_NO_MEM) {
            schedule->withdraw();
        }
        instance().requests.remove(entry);
        throw;
    }
    handle = entry.handle();
    return entry;
}

} // namespace

int start_collective(const char* function, MPI_Comm comm, coll::Kind kind, MPI_Request* request,
                     FunctionRef<void(Schedule&)> body) {
    return guarded(function, comm, [&] {
        Request& recorded = record_collective(comm, kind, request, body);
        recorded.ops->start(recorded);
    });
}

int plan_collective(const char* function, MPI_Comm comm, MPI_Info info, MPI_Request* request,
                    FunctionRef<void(Schedule&)> body) {
    return guarded(function, comm, [&] {
        check_info(info);
        RequestOps& ops = *record_collective(comm, coll::Kind::persistent, request, body).ops;
        ops.is_persistent = true;
        ops.is_active = false;
    });
}

} // namespace barempi::mpi::api
