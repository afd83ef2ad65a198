#include "libmpi/collectives/agreement.h"

namespace barempi::mpi::collectives {

void meet(Communicator& communicator) {
    Round round(communicator, Kind::barrier);
    barrier(round);
}

void all_or_none(Communicator& communicator, FunctionRef<void()> work) {
    Error own{MPI_SUCCESS, {}};
    try {
        work();
    } catch (...) {
        own = current_error();
    }
    Round round(communicator, Kind::construction);
    const std::span<int> codes = share_values(round, own.code);
    const auto failed = std::ranges::find_if(codes, [](int code) { return code != MPI_SUCCESS; });
    if (failed != codes.end()) {
        const Error first =
            value_of_rank(communicator, static_cast<int>(failed - codes.begin()), own);
        fail(first.code, "%s", first.text.data());
    }
}

void check_same(Communicator& communicator, int64_t value, const char* what) {
    Round round(communicator, Kind::construction);
    if (std::ranges::count(share_values(round, value), value) != communicator.size()) {
        fail(MPI_ERR_NOT_SAME, "%s is not the same on all ranks", what);
    }
}

} // namespace barempi::mpi::collectives
