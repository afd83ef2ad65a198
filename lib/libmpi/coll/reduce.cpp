#include "libmpi/coll/reduce.h"

namespace barempi::mpi::coll {

void reduce_binomial(Schedule& schedule, const Reduction& op, Bytes in, MutableBytes out,
                     int root) {
    const int place = schedule.rank_at(-root);
    const bool has_children = place % 2 == 0 && place + 1 < schedule.size();
    const MutableBytes theirs = schedule.scratch(has_children ? in.size() : 0);
    const MutableBytes result = place == 0 ? out : schedule.scratch(theirs.size());
    Bytes mine = in;
    for (int distance = 1; (place & distance) == 0 && place + distance < schedule.size();
         distance *= 2) {
        schedule.sendrecv_and_combine(Schedule::nobody, {}, schedule.rank_at(distance), theirs, op,
                                      mine, result);
        mine = result;
    }
    if (place == 0) {
        schedule.copy(mine, out);
    } else {
        schedule.send(schedule.rank_at(-(place & -place)), mine);
    }
}

void reduce_binomial_in_rank_order(Schedule& schedule, const Reduction& op, Bytes in,
                                   MutableBytes out, int root) {
    const MutableBytes result = schedule.scratch(schedule.rank() == 0 ? in.size() : 0);
    reduce_binomial(schedule, op, in, result, 0);
    schedule.sendrecv(schedule.rank() == 0 ? root : Schedule::nobody, result,
                      schedule.rank() == root ? 0 : Schedule::nobody, out);
}

} // namespace barempi::mpi::coll
