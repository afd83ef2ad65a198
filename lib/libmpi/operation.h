// A request that the program holds.
#pragma once

#include "libmpi/datatypes/buffer.h"
#include "libmpi/matching.h"

namespace barempi::mpi {

struct Operation;

/// All that a plain send or receive of contiguous data does without.
class Task {
  public:
    Task() = default;
    Task(const Task&) = delete;
    Task& operator=(const Task&) = delete;
    virtual ~Task() = default;

    /// Fills the status of the complete request, and throws its error if it has one.
    virtual void report(const Request& request, MPI_Status* status);
    virtual void cancel(Request& request);
    /// The last that happens to it. It may throw.
    virtual void release() {}

    /// A persistent request becomes inactive instead of ending, and can be started again.
    std::function<void(Request&)> start;
    bool is_active = true;
    /// The program has freed it, and whoever completes it has to end it.
    bool is_abandoned = false;
    enum class Kind { message, collective, generalized } kind = Kind::message;
    std::optional<Staging> staging;
};

struct Operation {
    Request request;
    std::unique_ptr<Task> task;

    bool is_active() const { return !task || task->is_active; }
};

using Operations = HandleTable<MPI_Request, Operation, HandleKind::request>;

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

constexpr Envelope empty_envelope{0, MPI_ANY_SOURCE, MPI_ANY_TAG};

/// Leaves MPI_ERROR alone, as the standard asks of all calls but those that complete several.
inline void set_status(MPI_Status* status, const Envelope& envelope, uint64_t size,
                       bool cancelled = false) {
    if (status != MPI_STATUS_IGNORE) {
        status->MPI_SOURCE = envelope.source;
        status->MPI_TAG = envelope.tag;
        StatusDetails{size, cancelled ? 1 : 0}.store(*status);
    }
}

[[noreturn]] void fail_for_truncation(const Request& receive);

/// For a send or a receive that is complete.
inline void report_message(const Request& request, MPI_Status* status) {
    set_status(status, request.is_receive ? request.envelope : empty_envelope, request.received(),
               request.cancelled);
    if (request.truncated()) [[unlikely]] {
        fail_for_truncation(request);
    }
}

} // namespace barempi::mpi
