#include "libmpi/collectives/movement.h"

namespace barempi::mpi::collectives {

/// Dissemination: after step k a rank has heard, by way of others, from the 2^k before it.
void barrier(Round& round) {
    for (int distance = 1; distance < round.size(); distance *= 2) {
        round.swap(round.rank_at(distance), {}, round.rank_at(-distance), {});
    }
}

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

void gather(Round& round, Bytes out, const Blocks& in, int root) {
    if (round.rank() != root) {
        round.send(root, out);
        return;
    }
    for (int distance = 1; distance < round.size(); distance++) {
        round.start_receive(round.rank_at(distance), in[round.rank_at(distance)]);
    }
    round.copy(out, in[root]);
    round.wait();
}

void scatter(Round& round, const Blocks& out, MutableBytes in, int root) {
    if (round.rank() != root) {
        round.receive(root, in);
        return;
    }
    for (int distance = 1; distance < round.size(); distance++) {
        round.start_send(round.rank_at(distance), out[round.rank_at(distance)]);
    }
    round.copy(out[root], in);
    round.wait();
}

/// Around the ring, which needs a channel to one neighbour only.
void allgather(Round& round, const Blocks& blocks) {
    for (int step = 0; step < round.size() - 1; step++) {
        round.swap(round.rank_at(1), blocks[round.rank_at(-step)], round.rank_at(-1),
                   blocks[round.rank_at(-step - 1)]);
    }
}

/// Each rank starts with another partner, so that none is everybody's first.
void alltoall(Round& round, const Blocks& out, const Blocks& in) {
    for (int distance = 1; distance < round.size(); distance++) {
        round.start_receive(round.rank_at(-distance), in[round.rank_at(-distance)]);
    }
    for (int distance = 1; distance < round.size(); distance++) {
        round.start_send(round.rank_at(distance), out[round.rank_at(distance)]);
    }
    round.copy(out[round.rank()], in[round.rank()]);
    round.wait();
}

/// In step k the ranks whose numbers add up to k trade blocks, so one block of scratch is enough.
void alltoall_in_place(Round& round, const Blocks& blocks) {
    Scratch scratch(std::ranges::max(blocks, {}, &MutableBytes::size).size());
    for (int step = 0; step < round.size(); step++) {
        const int partner = (step - round.rank() + round.size()) % round.size();
        if (partner != round.rank()) {
            const MutableBytes copy = scratch.bytes().first(blocks[partner].size());
            round.copy(blocks[partner], copy);
            round.swap(partner, copy, partner, blocks[partner]);
        }
    }
}

} // namespace barempi::mpi::collectives
