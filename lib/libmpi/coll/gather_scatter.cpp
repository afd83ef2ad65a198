#include "libmpi/coll/gather_scatter.h"

#include "libmpi/coll/reduction_tree.h"

namespace barempi::mpi::coll {
namespace {

/// Calls `start(rank)` for each partner but this rank, and waits now and then.
template <typename Start> void with_each_partner(Schedule& schedule, Start start) {
    const int count = schedule.communicator().partner_count();
    for (int distance = schedule.is_inter() ? 0 : 1; distance < count; distance++) {
        start((schedule.rank() + distance) % count);
        if ((distance + 1) % Schedule::most_partners_at_once == 0) {
            schedule.wait();
        }
    }
    schedule.wait();
}

/// The blocks that pass through this rank, which must act for a leaf.
class Subtree {
  public:
    Subtree(Schedule& schedule, const ReductionTree& tree, MutableBytes data, int root)
        : tree_(tree) {
        while (leaves < tree.leaves() && tree.collects_at(leaves)) {
            leaves *= 2;
        }
        first_ = tree.first_place_of(tree.own_leaf() & -leaves);
        const int count = tree.first_place_of((tree.own_leaf() & -leaves) + leaves) - first_;
        block_size_ = schedule.rank() == root ? data.size() / count : data.size();
        all = schedule.rank() == root || count == 1 ? data : schedule.scratch(count * block_size_);
    }

    MutableBytes block_of(int rank) const { return blocks(rank, rank + 1); }
    /// Those of the child at that distance.
    MutableBytes blocks_at(int bit) const {
        const int first = (tree_.own_leaf() ^ bit) & -bit;
        return blocks(tree_.first_place_of(first), tree_.first_place_of(first + bit));
    }
    int parent() const {
        return leaves < tree_.leaves() ? tree_.partner_at(leaves) : Schedule::nobody;
    }

    int leaves = 1;
    MutableBytes all;

  private:
    MutableBytes blocks(int first, int end) const {
        return part_of(all, {(first - first_) * block_size_, (end - first_) * block_size_});
    }

    const ReductionTree& tree_;
    int first_;
    size_t block_size_;
};

} // namespace

void gather_linear(Schedule& schedule, Blocks in) {
    with_each_partner(schedule,
                      [&](int rank) { schedule.start_receive(schedule.partner(rank), in[rank]); });
}

void scatter_linear(Schedule& schedule, Blocks out) {
    with_each_partner(schedule,
                      [&](int rank) { schedule.start_send(schedule.partner(rank), out[rank]); });
}

void gather_binomial(Schedule& schedule, MutableBytes data, int root) {
    const ReductionTree tree(Team::of_all(schedule), root);
    if (!tree.acts()) {
        schedule.send(tree.twin(), data);
        return;
    }
    const Subtree subtree(schedule, tree, data, root);
    if (schedule.rank() != root) {
        schedule.copy(data, subtree.block_of(schedule.rank()));
    }
    if (tree.twin() != Schedule::nobody) {
        schedule.start_receive(tree.twin(), subtree.block_of(tree.twin()));
    }
    for (int bit = 1; bit < subtree.leaves; bit *= 2) {
        schedule.start_receive(tree.partner_at(bit), subtree.blocks_at(bit));
    }
    schedule.wait();
    schedule.send(subtree.parent(), subtree.all);
}

void scatter_binomial(Schedule& schedule, MutableBytes data, int root) {
    const ReductionTree tree(Team::of_all(schedule), root);
    if (!tree.acts()) {
        schedule.receive(tree.twin(), data);
        return;
    }
    const Subtree subtree(schedule, tree, data, root);
    schedule.receive(subtree.parent(), subtree.all);
    for (int bit = subtree.leaves / 2; bit > 0; bit /= 2) {
        schedule.start_send(tree.partner_at(bit), subtree.blocks_at(bit));
    }
    if (tree.twin() != Schedule::nobody) {
        schedule.start_send(tree.twin(), subtree.block_of(tree.twin()));
    }
    if (schedule.rank() != root) {
        schedule.copy(subtree.block_of(schedule.rank()), data);
    }
    schedule.wait();
}

} // namespace barempi::mpi::coll
