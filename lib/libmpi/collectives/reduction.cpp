#include "libmpi/collectives/reduction.h"

#include "libmpi/collectives/movement.h"

namespace barempi::mpi::collectives {
namespace {

Blocks split(Round& round, Bytes data, size_t unit) {
    const size_t count = data.size() / unit;
    const Blocks blocks = round.make_blocks(round.size());
    for (size_t part = 0; part < blocks.size(); part++) {
        const size_t begin = count * part / blocks.size() * unit;
        const size_t end = count * (part + 1) / blocks.size() * unit;
        blocks[part] = {const_cast<std::byte*>(data.data()) + begin, end - begin};
    }
    return blocks;
}

/// A binomial tree, which combines in the order of the ranks from `root` on.
void reduce_in_tree(Round& round, const Reduction& op, Bytes in, MutableBytes out, int root) {
    const int place = round.rank_at(-root);
    const bool has_children = place % 2 == 0 && place + 1 < round.size();
    const MutableBytes theirs = round.scratch(has_children ? in.size() : 0);
    const MutableBytes result = place == 0 ? out : round.scratch(theirs.size());
    Bytes mine = in;
    for (int distance = 1; (place & distance) == 0 && place + distance < round.size();
         distance *= 2) {
        round.swap_and_combine(Round::nobody, {}, round.rank_at(distance), theirs, op, mine,
                               result);
        mine = result;
    }
    if (place == 0) {
        round.copy(mine, out);
    } else {
        round.send(round.rank_at(-(place & -place)), mine);
    }
}

} // namespace

void reduce(Round& round, const Reduction& op, Bytes in, MutableBytes out, int root) {
    if (op.user.commutes || root == 0) {
        reduce_in_tree(round, op, in, out, root);
        return;
    }
    const MutableBytes result = round.scratch(round.rank() == 0 ? in.size() : 0);
    reduce_in_tree(round, op, in, result, 0);
    round.swap(round.rank() == 0 ? root : Round::nobody, result,
               round.rank() == root ? 0 : Round::nobody, out);
}

void allreduce_large(Round& round, const Reduction& op, Bytes in, MutableBytes out) {
    const Blocks results = split(round, out, op.type->size);
    reduce_scatter(round, op, split(round, in, op.type->size), results[round.rank()]);
    allgather(round, results);
}

/// Each rank gets its block from every other in turn.
void reduce_scatter(Round& round, const Reduction& op, Blocks in, MutableBytes out) {
    if (!op.user.commutes) {
        const Bytes all(in.front().data(), in.back().data() + in.back().size());
        const MutableBytes result = round.scratch(round.rank() == 0 ? all.size() : 0);
        reduce_in_tree(round, op, all, result, 0);
        scatter_from_first(round, result, in, out);
        return;
    }
    Bytes mine = in[round.rank()];
    const bool in_place = mine.data() == out.data();
    const MutableBytes scratch = round.scratch(in_place || round.size() > 2 ? out.size() : 0);
    for (int distance = 1; distance < round.size(); distance++) {
        const MutableBytes theirs = distance == 1 && !in_place ? out : scratch;
        round.swap_and_combine(round.rank_at(distance), in[round.rank_at(distance)],
                               round.rank_at(-distance), theirs, op, mine, out);
        mine = out;
    }
    round.copy(mine, out);
}

/// After the step for a distance, `window` combines this rank with twice that many, less one,
/// before it.
void scan(Round& round, const Reduction& op, Bytes in, MutableBytes out, bool inclusive) {
    const MutableBytes theirs = round.scratch(in.size());
    const MutableBytes window = inclusive ? out : round.scratch(in.size());
    round.copy(in, window);
    for (int distance = 1; distance < round.size(); distance *= 2) {
        const int to =
            round.rank() + distance < round.size() ? round.rank() + distance : Round::nobody;
        const int from = round.rank() >= distance ? round.rank() - distance : Round::nobody;
        round.swap(to, window, from, theirs);
        if (from == Round::nobody) {
            continue;
        }
        round.combine(op, theirs, window, window);
        if (!inclusive) {
            distance == 1 ? round.copy(theirs, out) : round.combine(op, theirs, out, out);
        }
    }
}

void scatter_from_first(Round& round, Bytes whole, Blocks pattern, MutableBytes out) {
    if (round.rank() != 0) {
        round.receive(0, out);
        return;
    }
    for (int rank = 0; rank < round.size(); rank++) {
        const Bytes block = whole.first(pattern[rank].size());
        rank == 0 ? round.copy(block, out) : round.start_send(rank, block);
        whole = whole.subspan(block.size());
    }
    round.wait();
}

} // namespace barempi::mpi::collectives
