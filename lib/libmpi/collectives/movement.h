// The collectives that only move data, within the local group unless they say otherwise. A block
// that is its own destination stays in place.
#pragma once

#include "libmpi/collectives/round.h"

namespace barempi::mpi::collectives {

void bcast(Round& round, MutableBytes data, int root);
/// This rank's own block is filled already.
void allgather(Round& round, Blocks blocks);
void alltoall_in_place(Round& round, Blocks blocks);

/// Straight between this rank and every partner. Each side has a block for each partner, or none.
void exchange(Round& round, Blocks out, Blocks in);
/// Between the neighbours of the communicator's topology.
void exchange_with_neighbours(Round& round, Blocks out, Blocks in);

/// Gives every member, of both groups, what each of them has: the local group's first.
MutableBytes share(Round& round, Bytes own);
template <Plain T> std::span<T> share_values(Round& round, const T& own) {
    const MutableBytes all = share(round, bytes_of(own));
    return {reinterpret_cast<T*>(all.data()), all.size() / sizeof(T)};
}
/// Rank 0 trades with the other group's, and tells its own group what it got.
void trade_between_groups(Round& round, Bytes out, MutableBytes in);

/// Across both groups of an intercommunicator too. By dissemination: after step k a rank has heard,
/// by way of others, from the 2^k before it.
inline void barrier(Round& round) {
    for (int distance = 1; distance < round.size(); distance *= 2) {
        round.swap(round.rank_at(distance), {}, round.rank_at(-distance), {});
    }
    if (round.is_inter()) [[unlikely]] {
        trade_between_groups(round, {}, {});
    }
}

} // namespace barempi::mpi::collectives
