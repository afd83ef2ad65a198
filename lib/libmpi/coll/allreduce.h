// The algorithms for an allreduce. All follow the reduction tree, and so give the same bits.
#pragma once

#include "libmpi/coll/reduction_plan.h"
#include "libmpi/coll/reduction_tree.h"

namespace barempi::mpi::coll {

/// Reduce-scatter and allgather (Rabenseifner). After recursive halving, the allgather is the same
/// steps backwards, and the cost is 2 lg p a + 2 n b + n c.
void allreduce_reduce_scatter_allgather(Schedule& schedule, const Reduction& op, Bytes in,
                                        MutableBytes out, const ReductionPlan& plan);

/// Recursive doubling. Cost: floor(lg p) (a + n b + n c), and two more steps unless p is a power of
/// two. It is inline, since its own cost shows.
template <typename Tree>
void allreduce_recursive_doubling(Schedule& schedule, const Tree& tree, const Reduction& op,
                                  Bytes in, MutableBytes out) {
    const int twin = tree.twin();
    if (twin != Schedule::nobody && !tree.acts()) {
        schedule.send(twin, in);
        schedule.receive(twin, out);
        return;
    }
    const MutableBytes theirs = schedule.scratch(in.size());
    Bytes mine = in;
    if (twin != Schedule::nobody) {
        schedule.receive(twin, theirs);
        schedule.combine(op, mine, theirs, out);
        mine = out;
    }
    for (int bit = 1; bit < tree.leaves(); bit *= 2) {
        const int other = tree.partner_at(bit);
        schedule.sendrecv(other, mine, other, theirs);
        schedule.rank() < other ? schedule.combine(op, mine, theirs, out)
                                : schedule.combine(op, theirs, mine, out);
        mine = out;
    }
    if (mine.data() != out.data()) {
        schedule.copy(mine, out);
    }
    if (twin != Schedule::nobody) {
        schedule.send(twin, out);
    }
}

/// A reduce in each cell, recursive doubling between their leaders, and a broadcast in each.
void allreduce_recursive_doubling_of_cells(Schedule& schedule, const Reduction& op, Bytes in,
                                           MutableBytes out, int cell_size);

} // namespace barempi::mpi::coll
