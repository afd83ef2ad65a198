// Chooses the contexts of new communicators.
//
// One member chooses, and tells the others. Its choice holds its own id, so no other process can
// make the same. That takes no agreement, which threads and non-blocking calls could tangle.
#pragma once

#include "libmpi/base/error.h"
#include "libmpi/base/process_info.h"
#include "libmpi/pt2pt/envelope.h"

namespace barempi::mpi {

constexpr ContextId make_context(ProcessId chooser, uint32_t serial) {
    return ContextId{static_cast<uint32_t>(chooser)} << 41 | ContextId{serial} << 11;
}

constexpr uint32_t serial_limit = 1 << 30;

constexpr uint32_t serial_of(ContextId context) {
    return (context >> 11) % serial_limit;
}

namespace contexts {
constexpr ContextId world = make_context({}, 0);
constexpr ContextId self = make_context({}, 1);
/// For processes that have no communicator in common yet.
constexpr ContextId connect = make_context({}, 2);
} // namespace contexts

/// This gives the context of a temporary communicator, whose collectives are to use that `kind` of
/// another's contexts.
constexpr ContextId context_for_collectives(ContextId first, ContextKind kind) {
    return context_of_kind(first, kind) - static_cast<ContextId>(ContextKind::collective);
}

class ContextIds {
  public:
    explicit ContextIds(ProcessId self) : self_(self) {}

    /// None is used twice, so a late message can never reach a later communicator.
    ContextId allocate() {
        if (next_ == serial_limit) {
            abort_job(MPI_ERR_OTHER, "a rank has made 2^30 communicators, which is the limit");
        }
        return make_context(self_, next_++);
    }

  private:
    ProcessId self_;
    uint32_t next_ = serial_of(contexts::connect) + 1;
};

} // namespace barempi::mpi
