// What a one-sided call does to a window's memory. The origin does it itself where it can reach
// that memory, and otherwise the target does.
#pragma once

#include "libmpi/datatype/buffer.h"
#include "libmpi/rma/window_lock.h"
#include "libplatform/copy.h"

namespace barempi::mpi::rma {

/// A block of a window, counted from its base.
struct Piece {
    uint64_t offset;
    uint64_t size;
};

using Pieces = std::span<const Piece>;

/// A put replaces. A get changes nothing, and fetches.
struct Action {
    MPI_Op op = MPI_NO_OP;
    MPI_Datatype element = MPI_BYTE;
    bool fetches = false;
    bool is_atomic = false;
    bool compares = false; ///< The value that must be there follows the new one.

    /// Null for MPI_REPLACE and MPI_NO_OP, and for what the standard does not define.
    Kernel kernel() const {
        return op == MPI_REPLACE || op == MPI_NO_OP ? nullptr
                                                    : find_predefined(element)->kernel_for(op);
    }
};

/// `in` and `old` are packed, and empty if the action has no use for them.
void apply(const Action& action, uint64_t base, WindowLock& lock, Pieces pieces, Bytes in,
           MutableBytes old);

/// Cuts the first `size` bytes of `place` into batches of whole elements, whose pieces and data
/// together fit into `room`. `emit` also learns which of the packed bytes those are.
void in_batches(const Buffer& place, size_t size, size_t element_size, size_t room,
                FunctionRef<void(Pieces, size_t first, size_t count)> emit);

} // namespace barempi::mpi::rma
