// The algorithm for a barrier. It is inline, since its own cost shows.
#pragma once

#include "libmpi/coll/schedule.h"

namespace barempi::mpi::coll {

/// Dissemination (Hensgen, Finkel and Manber). Cost: ceil(lg p) a.
///
/// After step k a rank has heard, by way of others, from the 2^k ranks before it.
inline void barrier_dissemination(Schedule& schedule) {
    for (int distance = 1; distance < schedule.size(); distance *= 2) {
        schedule.sendrecv(schedule.rank_at(distance), {}, schedule.rank_at(-distance), {});
    }
}

} // namespace barempi::mpi::coll
