// The contexts in which this process listens.
#pragma once

#include "libmpi/base/error.h"
#include "libmpi/pt2pt/envelope.h"

#include <utility>

namespace barempi::mpi {

namespace contexts {
constexpr uint32_t world = 0;
constexpr uint32_t self = 4;
constexpr uint32_t connect = 8; ///< For two leaders who have no communicator in common yet.
constexpr uint32_t first_free = 12;
} // namespace contexts

/// A communicator's collectives use the context after its first. This gives the first context of a
/// temporary communicator, whose collectives are to use that `kind` of another's contexts.
constexpr uint32_t context_for_collectives(uint32_t first, ContextKind kind) {
    return first + static_cast<uint32_t>(kind) - static_cast<uint32_t>(ContextKind::collective);
}

class ContextIds {
  public:
    /// Gives the first context of a new communicator. None is used twice, so a late message can
    /// never reach a later communicator.
    uint32_t allocate() {
        if (next_ == 0) {
            abort_job(MPI_ERR_OTHER, "a rank has made 2^30 communicators, which is the limit");
        }
        return std::exchange(next_, next_ + static_cast<uint32_t>(ContextKind::count));
    }

  private:
    uint32_t next_ = contexts::first_free;
};

} // namespace barempi::mpi
