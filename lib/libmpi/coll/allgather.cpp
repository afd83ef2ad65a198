#include "libmpi/coll/allgather.h"

namespace barempi::mpi::coll {

/// The blocks are lined up in scratch memory, from this rank's on.
void allgather_bruck(Schedule& schedule, Blocks blocks, size_t total) {
    const MutableBytes line = schedule.scratch(total);
    auto bytes_of_first = [&](int count) {
        size_t size = 0;
        for (int distance = 0; distance < count; distance++) {
            size += blocks[schedule.rank_at(distance)].size();
        }
        return size;
    };
    schedule.copy(blocks[schedule.rank()], line);
    for (int have = 1; have < schedule.size(); have *= 2) {
        const int count = std::min(have, schedule.size() - have);
        schedule.sendrecv(schedule.rank_at(-have), line.first(bytes_of_first(count)),
                          schedule.rank_at(have),
                          line.first(bytes_of_first(have + count)).subspan(bytes_of_first(have)));
    }
    MutableBytes rest = line;
    for (int distance = 0; distance < schedule.size(); distance++) {
        const MutableBytes block = blocks[schedule.rank_at(distance)];
        schedule.copy(rest.first(block.size()), block);
        rest = rest.subspan(block.size());
    }
}

void allgather_ring(Schedule& schedule, Blocks blocks) {
    for (int step = 0; step < schedule.size() - 1; step++) {
        schedule.sendrecv(schedule.rank_at(1), blocks[schedule.rank_at(-step)],
                          schedule.rank_at(-1), blocks[schedule.rank_at(-step - 1)]);
    }
}

} // namespace barempi::mpi::coll
