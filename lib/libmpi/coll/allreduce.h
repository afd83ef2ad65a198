// The algorithms for an allreduce. With either, every rank ends with the same bits.
#pragma once

#include "libmpi/coll/schedule.h"

namespace barempi::mpi::coll {

/// Reduce-scatter and allgather (Rabenseifner), here by pairwise exchange and a ring. It is for an
/// operation that commutes. Cost: 2 (p - 1) a + 2 n b + n c.
void allreduce_reduce_scatter_allgather(Schedule& schedule, const Reduction& op, Bytes in,
                                        MutableBytes out);

/// Recursive doubling. Cost: floor(lg p) (a + n b + n c), and two more steps unless p is a power of
/// two. It is inline, since its own cost shows.
///
/// To leave a power of two, the first ranks pair up, and the even one of each pair sits out. Both
/// sides of a step put the lower rank's data on the left, so the operation need not commute.
inline void allreduce_recursive_doubling(Schedule& schedule, const Reduction& op, Bytes in,
                                         MutableBytes out) {
    const int rank = schedule.rank();
    const auto active = static_cast<int>(std::bit_floor(static_cast<unsigned>(schedule.size())));
    const int pairs = schedule.size() - active;
    const bool is_paired = rank < 2 * pairs;
    if (is_paired && rank % 2 == 0) {
        schedule.send(rank + 1, in);
        schedule.receive(rank + 1, out);
        return;
    }
    const MutableBytes theirs = schedule.scratch(in.size());
    Bytes mine = in;
    if (is_paired) {
        schedule.receive(rank - 1, theirs);
        schedule.combine(op, theirs, mine, out);
        mine = out;
    }
    const int place = is_paired ? rank / 2 : rank - pairs;
    for (int bit = 1; bit < active; bit *= 2) {
        const int other = (place ^ bit) < pairs ? 2 * (place ^ bit) + 1 : (place ^ bit) + pairs;
        schedule.sendrecv(other, mine, other, theirs);
        rank < other ? schedule.combine(op, mine, theirs, out)
                     : schedule.combine(op, theirs, mine, out);
        mine = out;
    }
    if (mine.data() != out.data()) {
        schedule.copy(mine, out);
    }
    if (is_paired) {
        schedule.send(rank - 1, out);
    }
}

} // namespace barempi::mpi::coll
