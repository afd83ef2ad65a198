// The algorithms for an allgather. In the costs, n is the size of all blocks together. This rank's
// own block is filled already.
#pragma once

#include "libmpi/coll/team.h"

namespace barempi::mpi::coll {

/// Bruck's algorithm, in place. Cost: ceil(lg p) a + n b.
///
/// In each step a member passes on all that it has, so that doubles. The members' blocks lie in
/// `line`, from `offset_of(place)` to that of the next place. A member starts with `held_by(place)`
/// of them, from its own on.
void allgather_bruck(Schedule& schedule, const Team& team, MutableBytes line,
                     FunctionRef<size_t(int)> offset_of, FunctionRef<int(int)> held_by);

/// Bruck's algorithm between the leaders of `nodes`. Each gathers its node's blocks before, and
/// broadcasts all afterwards. So the data enters each node once.
void allgather_two_level(Schedule& schedule, const NodeMap& nodes, Blocks blocks);

/// Ring. Cost: (p - 1) a + n b.
///
/// In each step a rank passes on the block that it has just got. The ring goes through each node
/// once.
void allgather_ring(Schedule& schedule, Blocks blocks);

} // namespace barempi::mpi::coll
