#include "libmpi/coll/reduce_scatter.h"

#include "libmpi/coll/gather_scatter.h"
#include "libmpi/coll/reduce.h"

namespace barempi::mpi::coll {

void reduce_scatter_pairwise(Schedule& schedule, const Reduction& op, Blocks in, MutableBytes out) {
    Bytes mine = in[schedule.rank()];
    const bool in_place = mine.data() == out.data();
    const MutableBytes scratch = schedule.scratch(in_place || schedule.size() > 2 ? out.size() : 0);
    for (int distance = 1; distance < schedule.size(); distance++) {
        const int to = schedule.rank_at(distance);
        const MutableBytes theirs = distance == 1 && !in_place ? out : scratch;
        schedule.sendrecv_and_combine(to, in[to], schedule.rank_at(-distance), theirs, op, mine,
                                      out);
        mine = out;
    }
    schedule.copy(mine, out);
}

void reduce_scatter_by_reduce_and_scatter(Schedule& schedule, const Reduction& op, Blocks in,
                                          MutableBytes out) {
    const Bytes all(in.front().data(), in.back().data() + in.back().size());
    const MutableBytes result = schedule.scratch(schedule.rank() == 0 ? all.size() : 0);
    reduce_binomial(schedule, op, all, result, 0);
    scatter_linear_from_first(schedule, result, in, out);
}

} // namespace barempi::mpi::coll
