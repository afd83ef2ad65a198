// The collectives that combine data, within the local group. The order in which they combine
// depends only on the number of ranks and on the sizes, never on timing, so the same call gives the
// same bits on every run. An operation that does not commute is applied in the order of the ranks.
#pragma once

#include "libmpi/collectives/round.h"

namespace barempi::mpi::collectives {

// In each, `in` may be the same memory as `out`.

/// Only the root has `out`.
void reduce(Round& round, const Reduction& op, Bytes in, MutableBytes out, int root);
void allreduce_large(Round& round, const Reduction& op, Bytes in, MutableBytes out);
/// The blocks of `in` follow each other. `out` is this rank's block, or lies outside them.
void reduce_scatter(Round& round, const Reduction& op, Blocks in, MutableBytes out);
void scan(Round& round, const Reduction& op, Bytes in, MutableBytes out, bool inclusive);

/// Cuts `whole`, which rank 0 has, like `pattern`, and gives each rank its block.
void scatter_from_first(Round& round, Bytes whole, Blocks pattern, MutableBytes out);

/// Recursive doubling. To leave a power of two, the first ranks pair up, and the even one of each
/// sits out. Both sides of a step put the lower rank's data on the left, so all end with the same
/// bits.
inline void allreduce_small(Round& round, const Reduction& op, Bytes in, MutableBytes out) {
    const int rank = round.rank();
    const auto active = static_cast<int>(std::bit_floor(static_cast<unsigned>(round.size())));
    const int pairs = round.size() - active;
    const bool is_paired = rank < 2 * pairs;
    if (is_paired && rank % 2 == 0) {
        round.send(rank + 1, in);
        round.receive(rank + 1, out);
        return;
    }
    const MutableBytes theirs = round.scratch(in.size());
    Bytes mine = in;
    if (is_paired) {
        round.receive(rank - 1, theirs);
        round.combine(op, theirs, mine, out);
        mine = out;
    }
    const int place = is_paired ? rank / 2 : rank - pairs;
    for (int bit = 1; bit < active; bit *= 2) {
        const int other = (place ^ bit) < pairs ? 2 * (place ^ bit) + 1 : (place ^ bit) + pairs;
        round.swap(other, mine, other, theirs);
        rank < other ? round.combine(op, mine, theirs, out) : round.combine(op, theirs, mine, out);
        mine = out;
    }
    if (mine.data() != out.data()) {
        round.copy(mine, out);
    }
    if (is_paired) {
        round.send(rank - 1, out);
    }
}

inline void allreduce(Round& round, const Reduction& op, Bytes in, MutableBytes out) {
    // From this much for each rank on, moving little matters more than taking few steps.
    constexpr size_t large_block = 8 * kib;
    in.size() < large_block* round.size() || !op.user.commutes
        ? allreduce_small(round, op, in, out)
        : allreduce_large(round, op, in, out);
}

} // namespace barempi::mpi::collectives
