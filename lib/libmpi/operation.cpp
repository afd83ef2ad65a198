#include "libmpi/operation.h"

#include "libmpi/runtime.h"

namespace barempi::mpi {

void Task::report(const Request& request, MPI_Status* status) {
    report_message(request, status);
}

void Task::cancel(Request& request) {
    active_runtime->engine.cancel(request);
}

void fail_for_truncation(const Request& receive) {
    fail(MPI_ERR_TRUNCATE,
         "the message from rank %d with tag %d has %zu bytes, but the buffer has room for %zu",
         receive.envelope.source, receive.envelope.tag, receive.message_size, receive.capacity);
}

} // namespace barempi::mpi
