// Chooses the algorithm of each collective, within the local group. Each algorithm is in the file
// of its collective, and opens with its published name and its cost. In those costs p is the number
// of ranks and n that of bytes; a is the time to start a message, b that to move a byte, and c that
// to combine one.
//
// The choice depends only on the number of ranks and on the sizes, never on timing. So the same
// reduction gives the same bits on every run.
#pragma once

#include "libmpi/coll/allgather.h"
#include "libmpi/coll/allreduce.h"
#include "libmpi/coll/alltoall.h"
#include "libmpi/coll/barrier.h"
#include "libmpi/coll/bcast.h"
#include "libmpi/coll/gather_scatter.h"
#include "libmpi/coll/neighbor.h"
#include "libmpi/coll/reduce.h"
#include "libmpi/coll/reduce_scatter.h"
#include "libmpi/coll/scan.h"

namespace barempi::mpi::coll {

inline void barrier(Schedule& schedule) {
    barrier_dissemination(schedule);
}

inline void bcast(Schedule& schedule, MutableBytes data, int root) {
    bcast_binomial(schedule, data, root);
}

/// The root's side of a gather and of a scatter. Each other rank has just one message.
inline void gather(Schedule& schedule, Blocks in) {
    gather_linear(schedule, in);
}

inline void scatter(Schedule& schedule, Blocks out) {
    scatter_linear(schedule, out);
}

/// This rank's own block is filled already. The ring needs a channel to one neighbour only.
inline void allgather(Schedule& schedule, Blocks blocks) {
    size_t total = 0;
    for (const MutableBytes block : blocks) {
        total += block.size();
    }
    schedule.size() > 3 && total <= 16 * kib ? allgather_bruck(schedule, blocks, total)
                                             : allgather_ring(schedule, blocks);
}

inline void alltoall(Schedule& schedule, Blocks out, Blocks in) {
    alltoall_scattered(schedule, out, in);
}

inline void alltoall_in_place(Schedule& schedule, Blocks blocks) {
    alltoall_pairwise_in_place(schedule, blocks);
}

inline void neighbor_alltoall(Schedule& schedule, Blocks out, Blocks in) {
    neighbor_alltoall_linear(schedule, out, in);
}

// In the reductions, `in` may be the same memory as `out`.

/// Only the root has `out`.
inline void reduce(Schedule& schedule, const Reduction& op, Bytes in, MutableBytes out, int root) {
    op.user.commutes || root == 0 ? reduce_binomial(schedule, op, in, out, root)
                                  : reduce_binomial_in_rank_order(schedule, op, in, out, root);
}

inline void allreduce(Schedule& schedule, const Reduction& op, Bytes in, MutableBytes out) {
    // From this much for each rank on, moving little matters more than taking few steps.
    constexpr size_t large_block = 8 * kib;
    const bool is_large = in.size() >= large_block * schedule.size();
    is_large&& op.user.commutes ? allreduce_reduce_scatter_allgather(schedule, op, in, out)
                                : allreduce_recursive_doubling(schedule, op, in, out);
}

/// The blocks of `in` follow each other. `out` is this rank's block, or lies outside them.
inline void reduce_scatter(Schedule& schedule, const Reduction& op, Blocks in, MutableBytes out) {
    op.user.commutes ? reduce_scatter_pairwise(schedule, op, in, out)
                     : reduce_scatter_by_reduce_and_scatter(schedule, op, in, out);
}

inline void scan(Schedule& schedule, const Reduction& op, Bytes in, MutableBytes out,
                 bool is_inclusive) {
    scan_recursive_doubling(schedule, op, in, out, is_inclusive);
}

} // namespace barempi::mpi::coll
