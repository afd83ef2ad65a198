// One rank's part of a window, as an origin sees it.
#pragma once

#include "libmpi/rma/operation.h"

namespace barempi::mpi::rma {

struct Target {
    Target(int its_rank, EmergencyPool& pool) : rank(its_rank), replies(pool) {}

    /// Whether plain loads and stores reach its memory.
    bool is_mapped() const { return lock != nullptr; }

    int rank;
    uint64_t size = 0;
    int64_t unit = 1;
    uint64_t base = 0;           ///< It is an address in this rank if that has it mapped.
    WindowLock* lock = nullptr;  ///< Null unless it is mapped.
    uint64_t exposed_memory = 0; ///< The address of its ExposedMemory, in its own process.

    LockType held = LockType::none; ///< The passive-target epoch that is open to it.
    bool has_lock = false;          ///< The lock was really taken: without MPI_MODE_NOCHECK.
    bool is_started = false;        ///< It is in the group of MPI_Win_start.
    Replies replies;
};

} // namespace barempi::mpi::rma
