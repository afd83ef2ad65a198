#include "libmpi/collectives/movement.h"

namespace barempi::mpi::collectives {
namespace {

/// Bruck's: in each step a rank passes on all that it has, so that doubles. The blocks are lined up
/// in scratch memory from this rank's on.
void allgather_small(Round& round, Blocks blocks, size_t total) {
    const MutableBytes line = round.scratch(total);
    auto bytes_of_first = [&](int count) {
        size_t size = 0;
        for (int distance = 0; distance < count; distance++) {
            size += blocks[round.rank_at(distance)].size();
        }
        return size;
    };
    round.copy(blocks[round.rank()], line);
    for (int have = 1; have < round.size(); have *= 2) {
        const int count = std::min(have, round.size() - have);
        round.swap(round.rank_at(-have), line.first(bytes_of_first(count)), round.rank_at(have),
                   line.first(bytes_of_first(have + count)).subspan(bytes_of_first(have)));
    }
    MutableBytes rest = line;
    for (int distance = 0; distance < round.size(); distance++) {
        const MutableBytes block = blocks[round.rank_at(distance)];
        round.copy(rest.first(block.size()), block);
        rest = rest.subspan(block.size());
    }
}

} // namespace

/// A binomial tree. A parent offers the data to all its children at once, and they pull it
/// together.
void bcast(Round& round, MutableBytes data, int root) {
    const int place = round.rank_at(-root);
    const auto size = static_cast<unsigned>(round.size());
    const int reach = place == 0 ? static_cast<int>(std::bit_ceil(size)) : place & -place;
    if (place != 0) {
        round.receive(round.rank_at(-reach), data);
    }
    for (int distance = reach / 2; distance > 0; distance /= 2) {
        if (place + distance < round.size()) {
            round.start_send(round.rank_at(distance), data);
        }
    }
    round.wait();
}

/// Much data goes around the ring, which needs a channel to one neighbour only.
void allgather(Round& round, Blocks blocks) {
    size_t total = 0;
    for (const MutableBytes block : blocks) {
        total += block.size();
    }
    if (round.size() > 3 && total <= 16 * kib) {
        allgather_small(round, blocks, total);
        return;
    }
    for (int step = 0; step < round.size() - 1; step++) {
        round.swap(round.rank_at(1), blocks[round.rank_at(-step)], round.rank_at(-1),
                   blocks[round.rank_at(-step - 1)]);
    }
}

/// In step k the ranks whose numbers add up to k trade blocks, so one block of scratch is enough.
void alltoall_in_place(Round& round, Blocks blocks) {
    const auto scratch = round.scratch(std::ranges::max(blocks, {}, &MutableBytes::size).size());
    for (int step = 0; step < round.size(); step++) {
        const int partner = (step - round.rank() + round.size()) % round.size();
        if (partner != round.rank()) {
            const MutableBytes copy = scratch.first(blocks[partner].size());
            round.copy(blocks[partner], copy);
            round.swap(partner, copy, partner, blocks[partner]);
        }
    }
}

/// Each rank starts with another partner, so that none is everybody's first.
void exchange(Round& round, Blocks out, Blocks in) {
    const int count = round.communicator().partner_count();
    const int first = round.is_inter() ? 0 : 1;
    for (int distance = first; distance < count && !in.empty(); distance++) {
        const int rank = (round.rank() + count - distance) % count;
        round.start_receive(round.partner(rank), in[rank]);
    }
    for (int distance = first; distance < count && !out.empty(); distance++) {
        const int rank = (round.rank() + distance) % count;
        in.empty() ? round.start_send(round.partner(rank), out[rank])
                   : round.start_offer(round.partner(rank), out[rank]);
    }
    if (!round.is_inter() && !in.empty() && !out.empty()) {
        round.copy(out[round.rank()], in[round.rank()]);
    }
    round.wait();
}

/// In a periodic dimension of one or two, both neighbours are the same rank. What it sends
/// downward, which is first, then arrives from above.
void exchange_with_neighbours(Round& round, Blocks out, Blocks in) {
    const Topology& topology = *round.communicator().topology;
    for (size_t place = 0; place < in.size(); place++) {
        const size_t index = topology.kind == MPI_CART ? place ^ 1 : place;
        round.start_receive(topology.sources[index], in[index]);
    }
    for (size_t index = 0; index < out.size(); index++) {
        round.start_send(topology.destinations[index], out[index]);
    }
    round.wait();
}

MutableBytes share(Round& round, Bytes own) {
    const MutableBytes all = round.scratch(own.size() * round.communicator().contacts().size());
    const Blocks blocks = round.make_blocks(round.size());
    for (size_t rank = 0; rank < blocks.size(); rank++) {
        blocks[rank] = all.subspan(rank * own.size(), own.size());
    }
    put(blocks[round.rank()], own);
    allgather(round, blocks);
    if (round.is_inter()) {
        const size_t local = own.size() * round.size();
        trade_between_groups(round, all.first(local), all.subspan(local));
    }
    return all;
}

void trade_between_groups(Round& round, Bytes out, MutableBytes in) {
    if (round.rank() == 0) {
        round.swap(round.partner(0), out, round.partner(0), in);
    }
    bcast(round, in, 0);
}

} // namespace barempi::mpi::collectives
