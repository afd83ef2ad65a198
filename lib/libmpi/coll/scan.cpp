#include "libmpi/coll/scan.h"

namespace barempi::mpi::coll {

/// After the step for distance d, `partial` combines this rank's data with that of the 2d - 1 ranks
/// before it.
void scan_recursive_doubling(Schedule& schedule, const Reduction& op, Bytes in, MutableBytes out,
                             bool is_inclusive) {
    const int rank = schedule.rank();
    const MutableBytes theirs = schedule.scratch(in.size());
    const MutableBytes partial = is_inclusive ? out : schedule.scratch(in.size());
    schedule.copy(in, partial);
    for (int distance = 1; distance < schedule.size(); distance *= 2) {
        const int to = rank + distance < schedule.size() ? rank + distance : Schedule::nobody;
        const int from = rank >= distance ? rank - distance : Schedule::nobody;
        schedule.sendrecv(to, partial, from, theirs);
        if (from == Schedule::nobody) {
            continue;
        }
        schedule.combine(op, theirs, partial, partial);
        if (!is_inclusive) {
            distance == 1 ? schedule.copy(theirs, out) : schedule.combine(op, theirs, out, out);
        }
    }
}

} // namespace barempi::mpi::coll
