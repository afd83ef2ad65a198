// The work of MPI_Comm_create_from_group and MPI_Intercomm_create_from_groups, whose processes have
// no communicator in common.
//
// They pass a barrier at mpirun first. That gives them a tag for their messages, and makes sure
// that none of them is between two sessions, when it counts as finalized and would get no message.
#pragma once

#include "libmpi/comm/communicator.h"
#include "libmpi/comm/context_ids.h"
#include "libmpi/launcher/client.h"

namespace barempi::mpi {

struct GroupCall {
    Engine& engine;
    LauncherClient& launcher;
    ContextIds& context_ids;
    std::string_view stringtag;
};

/// This process must be in `group`.
std::shared_ptr<Communicator> comm_from_group(const GroupCall& call, const Group& group);
/// `find_remote_leader` runs on the leader alone; if it throws, the whole group does.
std::shared_ptr<Communicator> intercomm_from_groups(const GroupCall& call, const Group& local,
                                                    int leader,
                                                    FunctionRef<ProcessId()> find_remote_leader);

} // namespace barempi::mpi
