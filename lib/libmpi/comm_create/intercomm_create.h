// The work of MPI_Intercomm_create, and of spawn, accept and connect. The leaders of two groups
// trade their lists of members, and each broadcasts the other's.
#pragma once

#include "libmpi/comm_create/members.h"

namespace barempi::mpi {

/// How one group's leader reaches another's. Its contexts are those of a temporary communicator.
struct LeaderLink {
    Member other;
    uint32_t own_context;
    uint32_t tag;

    /// For two leaders that mpirun has brought together.
    static LeaderLink through_launcher(ProcessId process, uint32_t tag) {
        return {{process, contexts::connect}, contexts::connect, tag};
    }
};

/// Makes an intercommunicator of `local` and another group. `find_link` runs on the leader alone;
/// if it throws, the whole group does.
std::shared_ptr<Communicator> intercomm_create(Communicator& local, ContextIds& context_ids,
                                               int leader, FunctionRef<LeaderLink()> find_link);

} // namespace barempi::mpi
