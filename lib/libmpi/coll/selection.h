// Chooses the algorithm of each collective, within the local group. Each algorithm is in the file
// of its collective, and opens with its published name and its cost. In those costs p is the number
// of ranks and n that of bytes; a is the time to start a message, b that to move a byte, and c that
// to combine one.
//
// The choice depends only on the sizes and on which ranks share a node, which all ranks know alike.
// The commonest calls on one node are chosen here, inline, and all others in selection.cpp.
#pragma once

#include "libmpi/coll/allreduce.h"
#include "libmpi/coll/barrier.h"

namespace barempi::mpi::coll {

inline void barrier(Schedule& schedule) {
    schedule.nodes().count() == 1 ? barrier_dissemination(schedule, Team::of_all(schedule))
                                  : barrier_two_level(schedule);
}

void bcast(Schedule& schedule, MutableBytes data, int root);

/// For even blocks. `data` is all of them at the root, whose own is left alone. Elsewhere it is the
/// rank's own.
void gather(Schedule& schedule, MutableBytes data, int root);
void scatter(Schedule& schedule, MutableBytes data, int root);

/// This rank's own block is filled already.
void allgather(Schedule& schedule, Blocks blocks);

void alltoall(Schedule& schedule, Blocks out, Blocks in);
void alltoall_in_place(Schedule& schedule, Blocks blocks);

// In the reductions, `in` may be the same memory as `out`.

/// From this size on, moving little matters more on a node than taking few steps.
constexpr size_t long_reduction_on_node = 16 * kib;

/// Only the root has `out`.
void reduce(Schedule& schedule, const Reduction& op, Bytes in, MutableBytes out, int root);

void allreduce_of_any_kind(Schedule& schedule, const Reduction& op, Bytes in, MutableBytes out);
inline void allreduce(Schedule& schedule, const Reduction& op, Bytes in, MutableBytes out) {
    if (schedule.nodes().count() == 1 && in.size() < long_reduction_on_node &&
        PerfectTree::fits(schedule.size())) [[likely]] {
        allreduce_recursive_doubling(schedule, PerfectTree(schedule), op, in, out);
    } else {
        allreduce_of_any_kind(schedule, op, in, out);
    }
}

/// The blocks of `in` follow each other. `out` lies outside them, or at their start.
void reduce_scatter(Schedule& schedule, const Reduction& op, Blocks in, MutableBytes out);

} // namespace barempi::mpi::coll
