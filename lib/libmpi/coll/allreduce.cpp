#include "libmpi/coll/allreduce.h"

#include "libmpi/coll/allgather.h"
#include "libmpi/coll/bcast.h"
#include "libmpi/coll/pairwise_reduction.h"
#include "libmpi/coll/recursive_halving.h"

namespace barempi::mpi::coll {
namespace {

void allgather_pieces(Schedule& schedule, const RecursiveHalving& halving, MutableBytes out) {
    const ReductionTree& tree = halving.cells.between_cells;
    for (int bit = tree.leaves() / 2; tree.acts() && bit > 0; bit /= 2) {
        const Range mine = halving.kept_by(tree.own_leaf(), bit);
        const Range theirs = halving.kept_by(tree.own_leaf() ^ bit, bit);
        schedule.sendrecv(tree.partner_at(bit), part_of(out, mine), tree.partner_at(bit),
                          part_of(out, theirs));
    }
    tree.acts() ? schedule.send(tree.twin(), out) : schedule.receive(tree.twin(), out);
}

/// Each rank has a block, which is empty unless it holds a piece.
void allgather_pieces(Schedule& schedule, const PairwiseReduction& pairwise, MutableBytes out) {
    const BlockList blocks = schedule.make_blocks(schedule.size());
    for (int rank = 0, next = 0; rank < schedule.size(); rank++) {
        const bool holds = next < pairwise.piece_count() && pairwise.holder_of(next) == rank;
        const uint64_t end = next > 0 ? pairwise.piece(next - 1).end : 0;
        blocks[rank] = part_of(out, holds ? pairwise.piece(next++) : Range{end, end});
    }
    schedule.nodes().count() == 1 ? allgather_ring(schedule, blocks)
                                  : allgather_two_level(schedule, schedule.nodes(), blocks);
}

} // namespace

[[gnu::noinline]] void allreduce_reduce_scatter_allgather(Schedule& schedule, const Reduction& op,
                                                          Bytes in, MutableBytes out,
                                                          const ReductionPlan& plan) {
    if (plan.pairwise_nodes) {
        PairwiseReduction pairwise(schedule, op, *plan.pairwise_nodes);
        for_each_segment(op, in.size(), plan.segment_size, [&](Range segment) {
            pairwise.reduce(part_of(in, segment), part_of(out, segment));
            allgather_pieces(schedule, pairwise, part_of(out, segment));
        });
        return;
    }
    RecursiveHalving halving(schedule, op, plan.cell_size);
    for_each_segment(op, in.size(), plan.segment_size, [&](Range segment) {
        const MutableBytes result = part_of(out, segment);
        halving.reduce(part_of(in, segment), result);
        allgather_pieces(schedule, halving, result);
        bcast_knomial(schedule, halving.cells.cell, radix_on_node(result.size()), result);
    });
}

[[gnu::noinline]] void allreduce_recursive_doubling_of_cells(Schedule& schedule,
                                                             const Reduction& op, Bytes in,
                                                             MutableBytes out, int cell_size) {
    const Cells cells(schedule, cell_size);
    PartialResult result(schedule, op);
    result.begin(in, out);
    result.reduce(cells.in_cell);
    if (cells.cell.place() == 0) {
        allreduce_recursive_doubling(schedule, cells.between_cells, op, result.now(), out);
    }
    bcast_knomial(schedule, cells.cell, radix_on_node(out.size()), out);
}

} // namespace barempi::mpi::coll
