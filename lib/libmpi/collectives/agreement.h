// Small collectives for the library's own use, in windows and files.
#pragma once

#include "libmpi/collectives/movement.h"

namespace barempi::mpi::collectives {

/// What each rank has, by rank.
template <Plain T> std::vector<T> gather_all(Communicator& communicator, const T& own) {
    Round round(communicator, Kind::construction);
    const std::span<T> all = share_values(round, own);
    return {all.begin(), all.end()};
}

template <Plain T> T value_of_rank(Communicator& communicator, int root, T value) {
    Round round(communicator, Kind::construction);
    bcast(round, mutable_bytes_of(value), root);
    return value;
}

void meet(Communicator& communicator);

/// Runs `work`, and waits until every rank has. If it throws on any, this throws on all.
void all_or_none(Communicator& communicator, FunctionRef<void()> work);

/// Throws on every rank unless all have the same `value`.
void check_same(Communicator& communicator, int64_t value, const char* what);

} // namespace barempi::mpi::collectives
