#include "libmpi/coll/gather_scatter.h"

namespace barempi::mpi::coll {

void gather_linear(Schedule& schedule, Blocks in) {
    const int count = schedule.communicator().partner_count();
    for (int distance = schedule.is_inter() ? 0 : 1; distance < count; distance++) {
        const int rank = (schedule.rank() + count - distance) % count;
        schedule.start_receive(schedule.partner(rank), in[rank]);
    }
    schedule.wait();
}

void scatter_linear(Schedule& schedule, Blocks out) {
    const int count = schedule.communicator().partner_count();
    for (int distance = schedule.is_inter() ? 0 : 1; distance < count; distance++) {
        const int rank = (schedule.rank() + distance) % count;
        schedule.start_send(schedule.partner(rank), out[rank]);
    }
    schedule.wait();
}

void scatter_linear_from_first(Schedule& schedule, Bytes whole, Blocks pattern, MutableBytes out) {
    if (schedule.rank() != 0) {
        schedule.receive(0, out);
        return;
    }
    for (int rank = 0; rank < schedule.size(); rank++) {
        const Bytes block = whole.first(pattern[rank].size());
        rank == 0 ? schedule.copy(block, out) : schedule.start_send(rank, block);
        whole = whole.subspan(block.size());
    }
    schedule.wait();
}

} // namespace barempi::mpi::coll
