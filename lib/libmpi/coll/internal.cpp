#include "libmpi/coll/internal.h"

namespace barempi::mpi::coll {

MutableBytes allgather_bytes(Schedule& schedule, Bytes own) {
    const size_t members = schedule.communicator().contacts().size();
    const MutableBytes all = schedule.scratch(own.size() * members);
    const Blocks blocks = schedule.make_blocks(schedule.size());
    for (size_t rank = 0; rank < blocks.size(); rank++) {
        blocks[rank] = all.subspan(rank * own.size(), own.size());
    }
    put(blocks[schedule.rank()], own);
    allgather(schedule, blocks);
    if (schedule.is_inter()) {
        const size_t local = own.size() * schedule.size();
        exchange_between_groups(schedule, all.first(local), all.subspan(local));
    }
    return all;
}

void synchronize(Communicator& communicator) {
    Schedule schedule(communicator, Kind::barrier);
    barrier_of_both_groups(schedule);
}

void all_or_none(Communicator& communicator, FunctionRef<void()> work) {
    Error own{MPI_SUCCESS, {}};
    try {
        work();
    } catch (...) {
        own = current_error();
    }
    Schedule schedule(communicator, Kind::internal);
    const std::span<int> codes = allgather_values(schedule, own.code);
    const auto failed = std::ranges::find_if(codes, [](int code) { return code != MPI_SUCCESS; });
    if (failed != codes.end()) {
        const Error first =
            value_of_rank(communicator, static_cast<int>(failed - codes.begin()), own);
        fail(first.code, "%s", first.text.data());
    }
}

void check_same(Communicator& communicator, int64_t value, const char* what) {
    Schedule schedule(communicator, Kind::internal);
    if (std::ranges::count(allgather_values(schedule, value), value) != communicator.size()) {
        fail(MPI_ERR_NOT_SAME, "%s is not the same on all ranks", what);
    }
}

} // namespace barempi::mpi::coll
