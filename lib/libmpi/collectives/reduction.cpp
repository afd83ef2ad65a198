#include "libmpi/collectives/reduction.h"

#include "libmpi/collectives/movement.h"

namespace barempi::mpi::collectives {
namespace {

/// From this much for each rank on, moving little matters more than taking few steps.
constexpr size_t large_block = 8 * kib;

Blocks split(Bytes data, size_t extent, int parts) {
    const size_t count = data.size() / extent;
    Blocks blocks;
    for (size_t part = 0; part < static_cast<size_t>(parts); part++) {
        const size_t begin = count * part / parts * extent;
        const size_t end = count * (part + 1) / parts * extent;
        blocks.emplace_back(const_cast<std::byte*>(data.data()) + begin, end - begin);
    }
    return blocks;
}

/// Recursive doubling. The ranks beyond a power of two hand their data to a partner and sit out.
/// Both of a pair put the lower rank's data on the left, so all end with the same bits.
void allreduce_small(Round& round, Reduction combine, Bytes in, MutableBytes out) {
    const int rank = round.rank();
    const auto active = static_cast<int>(std::bit_floor(static_cast<unsigned>(round.size())));
    if (rank >= active) {
        round.send(rank - active, in);
        round.receive(rank - active, out);
        return;
    }
    Scratch scratch(in.size());
    const MutableBytes theirs = scratch.bytes();
    const bool has_partner = rank + active < round.size();
    Bytes mine = in;
    if (has_partner) {
        round.receive(rank + active, theirs);
        combine(mine, theirs, out);
        mine = out;
    }
    for (int bit = 1; bit < active; bit *= 2) {
        round.swap(rank ^ bit, mine, rank ^ bit, theirs);
        (rank & bit) == 0 ? combine(mine, theirs, out) : combine(theirs, mine, out);
        mine = out;
    }
    round.copy(mine, out);
    if (has_partner) {
        round.send(rank + active, out);
    }
}

} // namespace

/// A binomial tree.
void reduce(Round& round, Reduction combine, Bytes in, MutableBytes out, int root) {
    const int place = round.rank_at(-root);
    const bool has_children = place % 2 == 0 && place + 1 < round.size();
    Scratch theirs(has_children ? in.size() : 0);
    Scratch partial(has_children && place != 0 ? in.size() : 0);
    const MutableBytes result = place == 0 ? out : partial.bytes();
    Bytes mine = in;
    for (int distance = 1; (place & distance) == 0 && place + distance < round.size();
         distance *= 2) {
        round.receive(round.rank_at(distance), theirs.bytes());
        combine(mine, theirs.bytes(), result);
        mine = result;
    }
    if (place == 0) {
        round.copy(mine, out);
    } else {
        round.send(round.rank_at(-(place & -place)), mine);
    }
}

void allreduce(Round& round, Reduction combine, Bytes in, MutableBytes out) {
    if (in.size() < large_block * round.size()) {
        allreduce_small(round, combine, in, out);
        return;
    }
    const Blocks results = split(out, combine.extent, round.size());
    reduce_scatter(round, combine, split(in, combine.extent, round.size()), results[round.rank()]);
    allgather(round, results);
}

/// Each rank gets its block from every other in turn.
void reduce_scatter(Round& round, Reduction combine, const Blocks& in, MutableBytes out) {
    Bytes mine = in[round.rank()];
    const bool in_place = mine.data() == out.data();
    Scratch scratch(in_place || round.size() > 2 ? out.size() : 0);
    for (int distance = 1; distance < round.size(); distance++) {
        const MutableBytes theirs = distance == 1 && !in_place ? out : scratch.bytes();
        round.swap(round.rank_at(distance), in[round.rank_at(distance)], round.rank_at(-distance),
                   theirs);
        combine(mine, theirs, out);
        mine = out;
    }
    round.copy(mine, out);
}

/// After the step for a distance, `window` combines this rank with twice that many, less one,
/// before it.
void scan(Round& round, Reduction combine, Bytes in, MutableBytes out, bool inclusive) {
    Scratch scratch(inclusive ? in.size() : 2 * in.size());
    const MutableBytes theirs = scratch.bytes().first(in.size());
    const MutableBytes window = inclusive ? out : scratch.bytes().last(in.size());
    round.copy(in, window);
    for (int distance = 1; distance < round.size(); distance *= 2) {
        const int to =
            round.rank() + distance < round.size() ? round.rank() + distance : Round::nobody;
        const int from = round.rank() >= distance ? round.rank() - distance : Round::nobody;
        round.swap(to, window, from, theirs);
        if (from == Round::nobody) {
            continue;
        }
        combine(theirs, window, window);
        if (!inclusive) {
            distance == 1 ? round.copy(theirs, out) : combine(theirs, out, out);
        }
    }
}

} // namespace barempi::mpi::collectives
