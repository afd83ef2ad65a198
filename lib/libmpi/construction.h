// Making communicators. Each function is collective, and its arguments have been checked.
#pragma once

#include "libmpi/collectives/round.h"

namespace barempi::mpi {

/// Null where `color` is MPI_UNDEFINED, or where the other group of an intercommunicator has
/// nobody of that colour.
std::shared_ptr<Communicator> split(Communicator& parent, int color, int key);
std::shared_ptr<Communicator> merge(Communicator& inter, bool high);
/// Only the `ranks` of the parent take part.
std::shared_ptr<Communicator> gather_subgroup(Communicator& parent, std::span<const int> ranks,
                                              int tag);
/// It is ready for use once the round is over.
std::shared_ptr<Communicator> duplicate(collectives::Round& round);
std::shared_ptr<Communicator> duplicate(Communicator& parent);

/// How one group's leader reaches another's.
struct Bridge {
    Member other; ///< The context of both is that of their collective messages, less one.
    uint32_t own_context;
    uint32_t tag;
};

/// Makes an intercommunicator of `local` and another group. `find_bridge` runs on the leader alone;
/// if it throws, the whole group does.
std::shared_ptr<Communicator> join_groups(Communicator& local, int leader,
                                          FunctionRef<Bridge()> find_bridge);

} // namespace barempi::mpi
