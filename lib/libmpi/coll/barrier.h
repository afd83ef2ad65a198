// The algorithms for a barrier.
#pragma once

#include "libmpi/coll/team.h"

namespace barempi::mpi::coll {

/// Dissemination (Hensgen, Finkel and Manber). Cost: ceil(lg p) a. It is inline, since its own cost
/// shows.
///
/// After step k a rank has heard, by way of others, from the 2^k ranks before it.
inline void barrier_dissemination(Schedule& schedule, const Team& team) {
    for (int distance = 1; distance < team.size(); distance *= 2) {
        schedule.sendrecv(team.rank_at(team.place_at(distance)), {},
                          team.rank_at(team.place_at(-distance)), {});
    }
}

/// A fan-in on each node, dissemination between the nodes' leaders, and a fan-out.
void barrier_two_level(Schedule& schedule);

} // namespace barempi::mpi::coll
