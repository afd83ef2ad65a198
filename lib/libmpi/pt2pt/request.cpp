#include "libmpi/pt2pt/status.h"

namespace barempi::mpi {

void RequestOps::report(const Request& request, MPI_Status* status) {
    report_message(request, status);
}

void StagedOps::on_complete(const Request& request) noexcept {
    if (staging && request.is_receive) {
        staging->unpack(request.received());
    }
}

} // namespace barempi::mpi
