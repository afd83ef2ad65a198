// Small collectives for the library's own use, in windows and files.
#pragma once

#include "libmpi/collectives/movement.h"

namespace barempi::mpi::collectives {

/// What each rank has, by rank.
template <Plain T> std::vector<T> gather_all(Communicator& communicator, const T& own) {
    Round round(communicator, Kind::construction);
    std::vector<T> all(communicator.size());
    put(std::as_writable_bytes(std::span(all)), share(round, bytes_of(own)));
    return all;
}

template <Plain T> T value_of_rank(Communicator& communicator, int root, T value) {
    Round round(communicator, Kind::construction);
    bcast(round, mutable_bytes_of(value), root);
    return value;
}

void meet(Communicator& communicator);

/// Runs `work`, and waits until every rank has. If it throws on any, this throws on all.
void all_or_none(Communicator& communicator, const std::function<void()>& work);

/// Throws on every rank unless all have the same `value`.
void check_same(Communicator& communicator, int64_t value, const char* what);

} // namespace barempi::mpi::collectives
