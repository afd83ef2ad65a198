#include "libmpi/coll/pairwise_reduction.h"

namespace barempi::mpi::coll {

template <typename Visit>
void PairwiseReduction::for_each_subtree(const Schedule& schedule, const NodeMap& nodes,
                                         Visit visit) {
    const ReductionTree tree(Team::of_all(schedule));
    const int height = std::countr_zero(static_cast<unsigned>(tree.leaves()));
    int run_end = 0; // The ranks up to here are on the node of the leaf's first.
    for (int leaf = 0, level = 0; leaf < tree.leaves(); leaf += 1 << level) {
        const int first = tree.first_place_of(leaf);
        for (run_end = std::max(run_end, first);
             run_end < schedule.size() && nodes.node_of(run_end) == nodes.node_of(first);) {
            run_end++;
        }
        level = std::countr_zero(static_cast<unsigned>(leaf | tree.leaves()));
        while (level > 0 && tree.first_place_of(leaf + (1 << level)) > run_end) {
            level--;
        }
        if (const int end = tree.first_place_of(leaf + (1 << level)); end <= run_end) {
            visit(Subtree{first, end - first, height - level});
        } else { // The leaf is a pair of ranks on two nodes.
            visit(Subtree{first, 1, height + 1});
            visit(Subtree{first + 1, 1, height + 1});
        }
    }
}

int PairwiseReduction::count_holders(const Schedule& schedule, const NodeMap& nodes) {
    int count = 0;
    for_each_subtree(schedule, nodes, [&](const Subtree& /*subtree*/) { count++; });
    return count;
}

PairwiseReduction::PairwiseReduction(Schedule& schedule, const Reduction& op, const NodeMap& nodes)
    : schedule_(schedule), op_(op), result_(schedule, op),
      subtrees_(schedule.make_array<Subtree>(count_holders(schedule, nodes))) {
    int index = 0;
    for_each_subtree(schedule, nodes, [&](const Subtree& subtree) {
        own_ = subtree.first <= schedule.rank() ? index : own_;
        subtrees_[index++] = subtree;
    });
}

Range PairwiseReduction::piece(int index) const {
    return {elements_ * index / piece_count() * op_.type->size,
            elements_ * (index + 1) / piece_count() * op_.type->size};
}

MutableBytes PairwiseReduction::slot(int index) const {
    const size_t size = piece(own_).size();
    return part_of(slots_, {index * size, (index + 1) * size});
}

void PairwiseReduction::reduce(Bytes in, MutableBytes out) {
    elements_ = in.size() / op_.type->size;
    result_.begin(in, out);
    const Subtree& own = subtrees_[own_];
    result_.reduce(ReductionTree(Team::strided(schedule_, own.first, 1, own.count)));
    if (own_piece() >= 0) {
        if (const size_t size = piece(own_).size() * piece_count(); slots_.size() < size) {
            slots_ = schedule_.scratch(size);
        }
        exchange();
        combine();
    }
}

void PairwiseReduction::exchange() {
    const int count = piece_count();
    for (int distance = 1; distance < count; distance++) {
        const int from = (own_ + count - distance) % count;
        const int to = (own_ + distance) % count;
        schedule_.start_receive(holder_of(from), slot(from));
        schedule_.start_send(holder_of(to), part_of(result_.now(), piece(to)));
        if (distance % Schedule::most_partners_at_once == 0) {
            schedule_.wait();
        }
    }
    schedule_.wait();
}

/// Two subtrees that follow each other and are equally deep are siblings, once all to their left
/// that can be combined have been.
void PairwiseReduction::combine() {
    struct Operand {
        Bytes data;
        int depth;
    };
    const Range range = piece(own_);
    std::array<Operand, 32> waiting;
    size_t count = 0;
    for (int index = 0; index < piece_count(); index++) {
        Operand right{index == own_ ? part_of(result_.now(), range) : slot(index),
                      subtrees_[index].depth};
        for (; count > 0 && waiting[count - 1].depth == right.depth; count--) {
            const MutableBytes out =
                right.depth == 1 ? part_of(result_.work(), range) : slot(index);
            schedule_.combine(op_, waiting[count - 1].data, right.data, out);
            right = {out, right.depth - 1};
        }
        waiting[count++] = right;
    }
}

} // namespace barempi::mpi::coll
