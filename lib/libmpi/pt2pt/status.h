// Reads and writes an MPI_Status.
#pragma once

#include "libmpi/pt2pt/request.h"

namespace barempi::mpi {

/// What follows the three public fields of an MPI_Status.
struct [[gnu::packed]] StatusDetails {
    uint64_t size;
    int32_t cancelled;

    static StatusDetails of(const MPI_Status& status) {
        return *load<StatusDetails>(bytes_of(status.MPI_internal));
    }
    void store(MPI_Status& status) const {
        put(mutable_bytes_of(status.MPI_internal), bytes_of(*this));
    }
};

/// Leaves MPI_ERROR alone, as the standard asks of all calls but those that complete several.
inline void set_status(MPI_Status* status, const Envelope& envelope, uint64_t size,
                       bool cancelled = false) {
    if (status != MPI_STATUS_IGNORE) {
        status->MPI_SOURCE = envelope.source;
        status->MPI_TAG = envelope.tag;
        StatusDetails{size, cancelled ? 1 : 0}.store(*status);
    }
}

/// For a send or a receive that is complete. Its only possible error is truncation, which is
/// thrown.
inline void report_message(const Request& request, MPI_Status* status) {
    set_status(status, request.is_receive ? request.envelope : empty_envelope, request.received(),
               request.cancelled);
    if (request.error != MPI_SUCCESS) [[unlikely]] {
        fail(request.error,
             "the message from rank %d with tag %d has %zu bytes, but the buffer has room for %zu",
             request.envelope.source, request.envelope.tag, request.message_size, request.capacity);
    }
}

} // namespace barempi::mpi
