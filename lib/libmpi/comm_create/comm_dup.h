// The work of MPI_Comm_dup and MPI_Comm_idup, which is one broadcast of the new context. Windows
// and files get their communicators this way too.
#pragma once

#include "libmpi/coll/schedule.h"
#include "libmpi/comm/context_ids.h"

namespace barempi::mpi {

/// The copy is ready for use once the schedule has ended.
std::shared_ptr<Communicator> comm_dup(coll::Schedule& schedule, ContextIds& context_ids);
std::shared_ptr<Communicator> comm_dup(Communicator& parent, ContextIds& context_ids);

} // namespace barempi::mpi
