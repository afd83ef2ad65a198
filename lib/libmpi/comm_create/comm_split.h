// The work of MPI_Comm_split, and of the calls that are splits too. It is one allgather, of each
// rank's colour, key and node. The parts have no process in common, and so share one new context.
#pragma once

#include "libmpi/comm/communicator.h"
#include "libmpi/comm/context_ids.h"

namespace barempi::mpi {

/// Returns null where `color` is MPI_UNDEFINED, or where the other group of an intercommunicator
/// has nobody of that colour.
std::shared_ptr<Communicator> comm_split(Communicator& parent, ContextIds& context_ids, int color,
                                         int key);
std::shared_ptr<Communicator> intercomm_merge(Communicator& inter, ContextIds& context_ids,
                                              bool high);
/// Only those `ranks` of the parent take part.
std::shared_ptr<Communicator> comm_create_group(Communicator& parent, ContextIds& context_ids,
                                                std::span<const int> ranks, int tag);

} // namespace barempi::mpi
