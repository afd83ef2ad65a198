// Small collectives for the library's own use, in making communicators, windows and files.
#pragma once

#include "libmpi/coll/intercomm.h"

namespace barempi::mpi::coll {

/// Gives every member, of both groups, what each of them has: the local group's first. The result
/// lasts as long as the schedule.
MutableBytes allgather_bytes(Schedule& schedule, Bytes own);
template <Plain T> std::span<T> allgather_values(Schedule& schedule, const T& own) {
    const MutableBytes all = allgather_bytes(schedule, bytes_of(own));
    return {reinterpret_cast<T*>(all.data()), all.size() / sizeof(T)};
}

/// The same as a blocking call.
template <Plain T> std::vector<T> gather_all(Communicator& communicator, const T& own) {
    Schedule schedule(communicator, Kind::internal);
    const std::span<T> all = allgather_values(schedule, own);
    return {all.begin(), all.end()};
}

/// Gives each member what those on its node have, in the order of their ranks.
MutableBytes allgather_bytes_on_node(Schedule& schedule, Bytes own);
template <Plain T> std::vector<T> gather_on_node(Communicator& communicator, const T& own) {
    Schedule schedule(communicator, Kind::internal);
    const Bytes all = allgather_bytes_on_node(schedule, bytes_of(own));
    const auto* first = reinterpret_cast<const T*>(all.data());
    return {first, first + all.size() / sizeof(T)};
}

template <Plain T> T value_of_rank(Communicator& communicator, int root, T value) {
    Schedule schedule(communicator, Kind::internal);
    bcast(schedule, mutable_bytes_of(value), root);
    return value;
}

struct ValueRange {
    int64_t least, greatest;
};

/// Of the values of all ranks in the local group.
ValueRange range_of(Communicator& communicator, int64_t value);

/// A barrier.
void synchronize(Communicator& communicator);

/// Runs `work`, and waits until every rank has. If it throws on any, this throws on all.
void all_or_none(Communicator& communicator, FunctionRef<void()> work);

/// Throws on every rank unless all have the same `value`.
void check_same(Communicator& communicator, int64_t value, const char* what);

} // namespace barempi::mpi::coll
