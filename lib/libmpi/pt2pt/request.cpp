#include "libmpi/pt2pt/status.h"

namespace barempi::mpi {

void RequestOps::report(const Request& request, MPI_Status* status) {
    report_message(request, status);
}

bool LayoutOps::use_in_place(const Request& receive, const std::byte* data) noexcept {
    if (with_gaps.layout) {
        with_gaps.unpack({data, receive.received()});
    }
    return with_gaps.layout != nullptr;
}

} // namespace barempi::mpi
