#include "libmpi/coll/alltoall.h"

namespace barempi::mpi::coll {
namespace {

/// Calls `visit(block, room)` for each block whose distance has that bit, and its room in `packed`.
/// The one at distance d lies in the place of the rank that is d back, where it belongs in the end.
template <typename Visit>
void for_each_hopping(Blocks blocks, int rank, int bit, MutableBytes packed, Visit visit) {
    for (int distance = bit; distance < blocks.count(); distance = (distance + 1) | bit) {
        const MutableBytes block = blocks[rank - distance + (distance > rank ? blocks.count() : 0)];
        visit(block, packed.first(block.size()));
        packed = packed.subspan(block.size());
    }
}

} // namespace

/// The groups of an intercommunicator count around a ring of the larger one's size.
void alltoall_scattered(Schedule& schedule, Blocks out, Blocks in) {
    const int ring = std::max(in.count(), schedule.size());
    const int nearest = schedule.is_inter() ? 0 : 1;
    for (int first = 0; first < ring; first += Schedule::most_partners_at_once) {
        const int end = std::min(first + Schedule::most_partners_at_once, ring);
        for (int distance = std::max(first, nearest); distance < end; distance++) {
            if (const int rank = (schedule.rank() + ring - distance) % ring; rank < in.count()) {
                schedule.start_receive(schedule.partner(rank), in[rank]);
            }
        }
        for (int distance = std::max(first, nearest); distance < end; distance++) {
            if (const int rank = (schedule.rank() + distance) % ring; rank < out.count()) {
                schedule.start_mutual_send(schedule.partner(rank), out[rank]);
            }
        }
        if (first < nearest) {
            schedule.copy(out[schedule.rank()], in[schedule.rank()]);
        }
        schedule.wait();
    }
}

void alltoall_bruck(Schedule& schedule, Blocks out, Blocks in) {
    const int rank = schedule.rank();
    const int size = schedule.size();
    const size_t block_size = in[0].size();
    schedule.copy(out.whole(), in.whole());
    schedule.then([=] { // What goes to the rank d on belongs in the place of the rank d back.
        for (int distance = 1; 2 * distance < size; distance++) {
            std::ranges::swap_ranges(in[(rank + distance) % size],
                                     in[(rank + size - distance) % size]);
        }
    });
    const MutableBytes leaving = schedule.scratch(size / 2 * block_size);
    const MutableBytes arriving = schedule.scratch(leaving.size());
    for (int bit = 1; bit < size; bit *= 2) {
        const size_t count = size / (2 * bit) * bit + std::max(size % (2 * bit) - bit, 0);
        schedule.then([=] {
            for_each_hopping(in, rank, bit, leaving,
                             [](Bytes block, MutableBytes room) { put(room, block); });
        });
        schedule.sendrecv(schedule.rank_at(bit), leaving.first(count * block_size),
                          schedule.rank_at(-bit), arriving.first(count * block_size));
        schedule.then([=] {
            for_each_hopping(in, rank, bit, arriving,
                             [](MutableBytes block, Bytes room) { put(block, room); });
        });
    }
}

void alltoall_pairwise_in_place(Schedule& schedule, Blocks blocks) {
    size_t largest = 0;
    for (int rank = 0; rank < blocks.count(); rank++) {
        largest = std::max(largest, blocks[rank].size());
    }
    const MutableBytes scratch = schedule.scratch(largest);
    for (int step = 0; step < schedule.size(); step++) {
        const int partner = (step - schedule.rank() + schedule.size()) % schedule.size();
        if (partner != schedule.rank()) {
            const MutableBytes copy = scratch.first(blocks[partner].size());
            schedule.copy(blocks[partner], copy);
            schedule.sendrecv(partner, copy, partner, blocks[partner]);
        }
    }
}

} // namespace barempi::mpi::coll
