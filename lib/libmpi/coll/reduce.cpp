#include "libmpi/coll/reduce.h"

#include "libmpi/coll/pairwise_reduction.h"
#include "libmpi/coll/recursive_halving.h"

namespace barempi::mpi::coll {
namespace {

void gather_pieces(Schedule& schedule, RecursiveHalving& halving) {
    const ReductionTree& tree = halving.cells.between_cells;
    for (int bit = tree.leaves() / 2; tree.acts() && bit > 0; bit /= 2) {
        const bool collects = tree.collects_at(bit);
        const Range range = halving.kept_by(tree.own_leaf() ^ (collects ? bit : 0), bit);
        const MutableBytes part = part_of(halving.result(), range);
        if (!collects) {
            schedule.send(tree.partner_at(bit), part);
            return;
        }
        schedule.receive(tree.partner_at(bit), part);
    }
}

void gather_pieces(Schedule& schedule, PairwiseReduction& pairwise, MutableBytes out, int root) {
    for (int index = 0; schedule.rank() == root && index < pairwise.piece_count(); index++) {
        const int holder = pairwise.holder_of(index);
        schedule.start_receive(holder == root ? Schedule::nobody : holder,
                               part_of(out, pairwise.piece(index)));
    }
    if (schedule.rank() != root && pairwise.own_piece() >= 0) {
        schedule.start_send(root, part_of(pairwise.result(), pairwise.piece(pairwise.own_piece())));
    }
    schedule.wait();
}

} // namespace

void reduce_binomial(Schedule& schedule, const Reduction& op, Bytes in, MutableBytes out,
                     int root) {
    PartialResult result(schedule, op);
    result.begin(in, out);
    result.reduce(ReductionTree(Team::of_all(schedule), root));
    if (schedule.rank() == root) {
        schedule.copy(result.now(), out);
    }
}

void reduce_scatter_gather(Schedule& schedule, const Reduction& op, Bytes in, MutableBytes out,
                           int root, const ReductionPlan& plan) {
    auto own_part = [&](Range segment) {
        return schedule.rank() == root ? part_of(out, segment) : MutableBytes{};
    };
    if (plan.pairwise_nodes) {
        PairwiseReduction pairwise(schedule, op, *plan.pairwise_nodes);
        for_each_segment(op, in.size(), plan.segment_size, [&](Range segment) {
            pairwise.reduce(part_of(in, segment), own_part(segment));
            gather_pieces(schedule, pairwise, own_part(segment), root);
        });
        return;
    }
    RecursiveHalving halving(schedule, op, plan.cell_size, root);
    for_each_segment(op, in.size(), plan.segment_size, [&](Range segment) {
        halving.reduce(part_of(in, segment), own_part(segment));
        gather_pieces(schedule, halving);
    });
}

} // namespace barempi::mpi::coll
