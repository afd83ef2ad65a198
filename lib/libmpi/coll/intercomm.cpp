#include "libmpi/coll/intercomm.h"

#include <ranges>

namespace barempi::mpi::coll {
namespace {

/// Returns the result for the local group, which only its rank 0 has.
MutableBytes reduce_to_first(Schedule& schedule, const Reduction& op, Bytes in) {
    const MutableBytes result = schedule.scratch(schedule.rank() == 0 ? in.size() : 0);
    reduce(schedule, op, in, result, 0);
    return result;
}

/// Names that rank of the other group, but only to the local rank 0.
int across(const Schedule& schedule, int rank) {
    return schedule.rank() == 0 ? schedule.partner(rank) : Schedule::nobody;
}

} // namespace

void exchange_between_groups(Schedule& schedule, Bytes out, MutableBytes in) {
    schedule.sendrecv(across(schedule, 0), out, across(schedule, 0), in);
    bcast(schedule, in, 0);
}

void bcast_from_other_group(Schedule& schedule, MutableBytes data, int root) {
    schedule.receive(across(schedule, root), data);
    bcast(schedule, data, 0);
}

void reduce_to_other_group(Schedule& schedule, const Reduction& op, Bytes in, int root) {
    schedule.send(across(schedule, root), reduce_to_first(schedule, op, in));
}

void allreduce_between_groups(Schedule& schedule, const Reduction& op, Bytes in, MutableBytes out) {
    exchange_between_groups(schedule, reduce_to_first(schedule, op, in), out);
}

void reduce_scatter_between_groups(Schedule& schedule, const Reduction& op, Bytes all,
                                   Blocks pattern, MutableBytes out) {
    const Bytes ours = reduce_to_first(schedule, op, all);
    const MutableBytes theirs = schedule.scratch(ours.size());
    schedule.sendrecv(across(schedule, 0), ours, across(schedule, 0), theirs);
    if (schedule.rank() != 0) {
        schedule.receive(0, out);
        return;
    }
    for (size_t begin = 0; const int rank : std::views::iota(0, schedule.size())) {
        const Bytes block = part_of(theirs, {begin, begin + pattern[rank].size()});
        rank == 0 ? schedule.copy(block, out) : schedule.start_send(rank, block);
        begin += block.size();
    }
    schedule.wait();
}

} // namespace barempi::mpi::coll
