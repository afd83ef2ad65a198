// What mpirun --check finds in collectives: ranks that disagree on the root, the operation, or the
// size or the type of the data. The comparison is made of steps at the start of the call's own
// schedule, so a non-blocking call still does not wait. Both ranks then end the job, which gives
// the report the source line of each.
#pragma once

#include "libmpi/api/block_layout.h"

namespace barempi::mpi::api {

struct Terms {
    int root = 0;
    MPI_Op op = MPI_OP_NULL;
    /// What this rank gives to, or takes from, each of its partners.
    std::optional<Buffer> own{};
    /// If this rank has a block for each rank: those, which must be like that rank's `own`.
    const BlockLayout* blocks = nullptr;
    bool is_same_for_all = false; ///< Every rank's `own` must be like this one's.
};

/// It does nothing for an intercommunicator.
void check_agreement(Schedule& schedule, const Terms& terms);

} // namespace barempi::mpi::api
