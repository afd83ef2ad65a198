#include "libmpi/coll/internal.h"

#include "libmpi/coll/allgather.h"

namespace barempi::mpi::coll {

MutableBytes allgather_bytes(Schedule& schedule, Bytes own) {
    const size_t members = schedule.size() + schedule.communicator().remote().size();
    const MutableBytes all = schedule.scratch(own.size() * members);
    const Blocks blocks = Blocks::even(all.first(own.size() * schedule.size()), schedule.size());
    put(blocks[schedule.rank()], own);
    allgather(schedule, blocks);
    if (schedule.is_inter()) {
        const size_t local = own.size() * schedule.size();
        exchange_between_groups(schedule, all.first(local), all.subspan(local));
    }
    return all;
}

MutableBytes allgather_bytes_on_node(Schedule& schedule, Bytes own) {
    const Team node = Team::of_node(schedule, schedule.nodes());
    const MutableBytes all = schedule.scratch(own.size() * node.size());
    put(all.subspan(own.size() * node.place()), own);
    allgather_bruck(
        schedule, node, all, [&](int place) { return own.size() * place; }, [](int) { return 1; });
    return all;
}

void synchronize(Communicator& communicator) {
    Schedule schedule(communicator, Kind::barrier);
    barrier_of_both_groups(schedule);
}

/// The least complement is that of the greatest value, so one allreduce finds both.
ValueRange range_of(Communicator& communicator, int64_t value) {
    Schedule schedule(communicator, Kind::internal);
    const Datatype* type = find_predefined(MPI_INT64_T);
    std::array<int64_t, 2> both{value, ~value};
    allreduce(schedule, {type->kernel_for(MPI_MIN), type, MPI_INT64_T}, bytes_of(both),
              mutable_bytes_of(both));
    return {both[0], ~both[1]};
}

void all_or_none(Communicator& communicator, FunctionRef<void()> work) {
    Error own{MPI_SUCCESS, {}};
    try {
        work();
    } catch (...) {
        own = current_error();
    }
    const int64_t none = communicator.size();
    const int64_t failed =
        range_of(communicator, own.code == MPI_SUCCESS ? none : communicator.rank()).least;
    if (failed != none) {
        const Error first = value_of_rank(communicator, static_cast<int>(failed), own);
        fail(first.code, "%s", first.text.data());
    }
}

void check_same(Communicator& communicator, int64_t value, const char* what) {
    if (const auto [least, greatest] = range_of(communicator, value); least != greatest) {
        fail(MPI_ERR_NOT_SAME, "%s is not the same on all ranks", what);
    }
}

} // namespace barempi::mpi::coll
