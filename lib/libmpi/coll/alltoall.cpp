#include "libmpi/coll/alltoall.h"

namespace barempi::mpi::coll {

void alltoall_scattered(Schedule& schedule, Blocks out, Blocks in) {
    const int count = schedule.communicator().partner_count();
    const int first = schedule.is_inter() ? 0 : 1;
    for (int distance = first; distance < count; distance++) {
        const int rank = (schedule.rank() + count - distance) % count;
        schedule.start_receive(schedule.partner(rank), in[rank]);
    }
    for (int distance = first; distance < count; distance++) {
        const int rank = (schedule.rank() + distance) % count;
        schedule.start_mutual_send(schedule.partner(rank), out[rank]);
    }
    if (!schedule.is_inter()) {
        schedule.copy(out[schedule.rank()], in[schedule.rank()]);
    }
    schedule.wait();
}

void alltoall_pairwise_in_place(Schedule& schedule, Blocks blocks) {
    const auto scratch = schedule.scratch(std::ranges::max(blocks, {}, &MutableBytes::size).size());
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
