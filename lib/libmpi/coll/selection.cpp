#include "libmpi/coll/selection.h"

#include "libmpi/coll/allgather.h"
#include "libmpi/coll/alltoall.h"
#include "libmpi/coll/bcast.h"
#include "libmpi/coll/gather_scatter.h"
#include "libmpi/coll/pairwise_reduction.h"
#include "libmpi/coll/reduce.h"
#include "libmpi/coll/reduce_scatter.h"

namespace barempi::mpi::coll {
namespace {

/// a / b between nodes: what a link carries in the time that a message takes to cross it. That is
/// about the same for 1 Gbit/s with 100 us as for 10 Gbit/s with 15 us.
constexpr size_t latency_in_bytes = 16 * kib;

bool is_on_one_node(const Schedule& schedule) {
    return schedule.nodes().count() == 1;
}

size_t knomial_cost(size_t members, size_t radix, size_t size) {
    size_t cost = 0;
    for (; members > 1; members = (members + radix - 1) / radix) {
        cost += latency_in_bytes + (std::min(members, radix) - 1) * size;
    }
    return cost;
}

/// Takes the algorithm whose cost between the nodes is lowest.
void bcast_two_level(Schedule& schedule, MutableBytes data, int root) {
    const Team leaders = Team::of_leaders(schedule, schedule.nodes(), root);
    const Team node = Team::of_node(schedule, schedule.nodes(), root);
    const size_t size = data.size();
    const size_t nodes = leaders.size();
    const int radix = knomial_cost(nodes, 8, size) < knomial_cost(nodes, 2, size) ? 8 : 2;
    const size_t segment = std::max(2 * latency_in_bytes, size / 32 + 1);
    const size_t tree = knomial_cost(nodes, radix, size);
    const size_t chain = size + (nodes - 1) * latency_in_bytes + (nodes - 2) * segment;
    const size_t halves =
        2 * std::bit_width(nodes - 1) * latency_in_bytes + 2 * (size - size / nodes);
    if (size > 4 * segment && schedule.size() > 2 && chain <= std::min(tree, halves)) {
        bcast_chain(schedule, leaders, node, segment, data);
        return;
    }
    if (leaders.has_this_rank()) {
        tree <= halves ? bcast_knomial(schedule, leaders, radix, data)
                       : bcast_scatter_allgather(schedule, leaders, data);
    }
    bcast_knomial(schedule, node, radix_on_node(data.size()), data);
}

/// A tree spares the root a message from each rank, but moves the blocks more than once.
bool gathers_by_tree(const Schedule& schedule, MutableBytes data, int root) {
    const size_t block = schedule.rank() == root ? data.size() / schedule.size() : data.size();
    return !is_on_one_node(schedule) && schedule.size() > 32 && block <= kib;
}

/// Up to this size, starting a message costs more than moving its block lg(p) / 2 times.
bool suits_bruck(const Schedule& schedule, Blocks blocks) {
    return blocks.is_even() && !schedule.is_inter() && !is_on_one_node(schedule) &&
           schedule.size() > 32 && blocks[0].size() <= 64;
}

bool has_a_cell_on_each_node(const Schedule& schedule) {
    return schedule.nodes().count() * schedule.nodes().alignment() == schedule.size();
}

/// With several cells on a node, whole vectors cross the network more often, so pieces pay sooner.
bool is_long_reduction(const Schedule& schedule, size_t size) {
    return schedule.size() > 1 &&
           size >= (is_on_one_node(schedule)            ? long_reduction_on_node
                    : has_a_cell_on_each_node(schedule) ? latency_in_bytes
                                                        : latency_in_bytes / 4);
}

/// Recursive halving is best for a power of two of ranks, of which each node has a subtree. It also
/// serves where pairwise exchange would have too many messages for their size. Its cells are no
/// larger than it takes to give each leader a piece that is worth a message.
ReductionPlan plan_reduction(const Schedule& schedule, size_t size) {
    constexpr size_t good_piece = 8 * kib;
    constexpr size_t least_piece = 256;
    const NodeMap& nodes = schedule.nodes();
    const size_t enough = good_piece * schedule.size();
    const size_t segment_size = std::max(4 * mib, enough);
    if (!std::has_single_bit(static_cast<unsigned>(schedule.size())) ||
        !has_a_cell_on_each_node(schedule)) {
        NodeMap assumed = is_on_one_node(schedule) ? NodeMap::flat(schedule.size()) : nodes;
        const size_t holders = PairwiseReduction::count_holders(schedule, assumed);
        if (holders <= 1024 && size >= holders * std::max(least_piece, 16 * holders)) {
            return {segment_size, std::move(assumed)};
        }
    }
    const size_t wanted = is_on_one_node(schedule) ? 1 : std::bit_ceil((enough - 1) / size + 1);
    return {.segment_size = segment_size,
            .cell_size = static_cast<int>(std::min<size_t>(wanted, nodes.alignment()))};
}

} // namespace

void bcast(Schedule& schedule, MutableBytes data, int root) {
    is_on_one_node(schedule)
        ? bcast_knomial(schedule, Team::of_node(schedule, schedule.nodes(), root),
                        radix_on_node(data.size()), data)
        : bcast_two_level(schedule, data, root);
}

void gather(Schedule& schedule, MutableBytes data, int root) {
    if (gathers_by_tree(schedule, data, root)) {
        gather_binomial(schedule, data, root);
    } else if (schedule.rank() == root) {
        gather_linear(schedule, Blocks::even(data, schedule.size()));
    } else {
        schedule.send(root, data);
    }
}

/// The broadcast's tree is the broader one, so it is quicker to give all ranks all of very little.
void scatter(Schedule& schedule, MutableBytes data, int root) {
    const bool is_root = schedule.rank() == root;
    if (const size_t total = is_root ? data.size() : data.size() * schedule.size();
        gathers_by_tree(schedule, data, root) && total <= 2 * kib) {
        const MutableBytes all = is_root ? data : schedule.scratch(total);
        bcast(schedule, all, root);
        if (!is_root) {
            schedule.copy(Blocks::even(all, schedule.size())[schedule.rank()], data);
        }
    } else if (gathers_by_tree(schedule, data, root)) {
        scatter_binomial(schedule, data, root);
    } else if (is_root) {
        scatter_linear(schedule, Blocks::even(data, schedule.size()));
    } else {
        schedule.receive(root, data);
    }
}

/// On a node the ring needs a channel to one neighbour only.
void allgather(Schedule& schedule, Blocks blocks) {
    const size_t total = blocks.total_size();
    if (!is_on_one_node(schedule) && total < 8 * latency_in_bytes * schedule.size()) {
        allgather_two_level(schedule, schedule.nodes(), blocks);
    } else if (schedule.size() > 3 && total <= 16 * kib) {
        allgather_two_level(schedule, NodeMap::flat(schedule.size()), blocks);
    } else {
        allgather_ring(schedule, blocks);
    }
}

void alltoall(Schedule& schedule, Blocks out, Blocks in) {
    suits_bruck(schedule, in) ? alltoall_bruck(schedule, out, in)
                              : alltoall_scattered(schedule, out, in);
}

void alltoall_in_place(Schedule& schedule, Blocks blocks) {
    suits_bruck(schedule, blocks) ? alltoall_bruck(schedule, blocks, blocks)
                                  : alltoall_pairwise_in_place(schedule, blocks);
}

void reduce(Schedule& schedule, const Reduction& op, Bytes in, MutableBytes out, int root) {
    is_long_reduction(schedule, in.size())
        ? reduce_scatter_gather(schedule, op, in, out, root, plan_reduction(schedule, in.size()))
        : reduce_binomial(schedule, op, in, out, root);
}

/// In recursive doubling each cell has a message in each step. Where nodes have many cells, it is
/// quicker to take twice the steps.
[[gnu::noinline]] void allreduce_of_any_kind(Schedule& schedule, const Reduction& op, Bytes in,
                                             MutableBytes out) {
    const int cell_size = schedule.nodes().alignment();
    if (is_long_reduction(schedule, in.size())) {
        allreduce_reduce_scatter_allgather(schedule, op, in, out,
                                           plan_reduction(schedule, in.size()));
    } else if (is_on_one_node(schedule)) {
        allreduce_recursive_doubling(schedule, ReductionTree(Team::of_all(schedule)), op, in, out);
    } else if (schedule.size() / cell_size <= 2 * schedule.nodes().count()) {
        allreduce_recursive_doubling_of_cells(schedule, op, in, out, cell_size);
    } else {
        reduce_binomial(schedule, op, in, out, 0);
        bcast(schedule, out, 0);
    }
}

void reduce_scatter(Schedule& schedule, const Reduction& op, Blocks in, MutableBytes out) {
    const size_t total = in.total_size();
    if (is_long_reduction(schedule, total)) {
        reduce_scatter_in_pieces(schedule, op, in, out, plan_reduction(schedule, total));
    } else if (schedule.size() == 1) {
        schedule.copy(in[0], out);
    } else {
        const MutableBytes all = schedule.scratch(total);
        allreduce(schedule, op, part_of(in[0], {0, total}), all);
        const size_t own = address_of(in[schedule.rank()].data()) - address_of(in[0].data());
        schedule.copy(part_of(all, {own, own + out.size()}), out);
    }
}

} // namespace barempi::mpi::coll
