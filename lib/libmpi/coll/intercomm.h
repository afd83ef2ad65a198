// The collectives of an intercommunicator that are made of local ones: each group works by itself,
// and only the two ranks 0 talk across. Each costs its local parts, and a + n b for that message.
#pragma once

#include "libmpi/coll/selection.h"

namespace barempi::mpi::coll {

/// Rank 0 trades with the other group's, and broadcasts to its own group what it got.
void exchange_between_groups(Schedule& schedule, Bytes out, MutableBytes in);

/// It serves an intracommunicator too.
inline void barrier_of_both_groups(Schedule& schedule) {
    barrier(schedule);
    if (schedule.is_inter()) [[unlikely]] {
        exchange_between_groups(schedule, {}, {});
    }
}

/// These two are for the group that does not have the root.
void bcast_from_other_group(Schedule& schedule, MutableBytes data, int root);
void reduce_to_other_group(Schedule& schedule, const Reduction& op, Bytes in, int root);

/// In these, each group gets the result of the other's data.
void allreduce_between_groups(Schedule& schedule, const Reduction& op, Bytes in, MutableBytes out);
void reduce_scatter_between_groups(Schedule& schedule, const Reduction& op, Bytes all,
                                   Blocks pattern, MutableBytes out);

} // namespace barempi::mpi::coll
