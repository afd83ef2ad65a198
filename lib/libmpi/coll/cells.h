// The two levels of a reduction. A *cell* is an aligned block of 2^k ranks on one node, and so a
// subtree of the reduction tree. Each cell combines its own data, and only its leader goes on.
#pragma once

#include "libmpi/coll/reduction_tree.h"

namespace barempi::mpi::coll {

struct Cells {
    /// The leaders have the same place in their cells as `root`.
    Cells(const Schedule& schedule, int size, int root = 0)
        : cell(Team::strided(schedule, schedule.rank() & -size, 1, size)),
          in_cell(cell, root % size),
          between_cells(Team::strided(schedule, root % size, size, schedule.size() / size),
                        root / size) {}

    Team cell; ///< This rank's.
    ReductionTree in_cell;
    ReductionTree between_cells;
};

} // namespace barempi::mpi::coll
