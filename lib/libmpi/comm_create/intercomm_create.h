// The work of MPI_Intercomm_create, and of spawn, accept and connect. The leaders of two groups
// trade their lists of processes, and each broadcasts the other's.
#pragma once

#include "libmpi/comm/communicator.h"
#include "libmpi/comm/context_ids.h"

namespace barempi::mpi {

/// How one group's leader reaches another's. The context is that of a temporary communicator.
struct LeaderLink {
    ProcessId other;
    ContextId context;
    uint32_t tag;

    /// For two leaders that mpirun has brought together.
    static LeaderLink through_launcher(ProcessId process, uint32_t tag) {
        return {process, contexts::connect, tag};
    }
};

/// Makes an intercommunicator of `local` and another group. `find_link` runs on the leader alone;
/// if it throws, the whole group does.
std::shared_ptr<Communicator> intercomm_create(Communicator& local, ContextIds& context_ids,
                                               int leader, FunctionRef<LeaderLink()> find_link);

} // namespace barempi::mpi
