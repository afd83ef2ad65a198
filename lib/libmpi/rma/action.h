// What a one-sided call does to a window's memory. The origin does it itself where it can reach
// that memory, and otherwise the target does.
#pragma once

#include "libchannel/block.h"
#include "libmpi/datatype/buffer.h"
#include "libmpi/rma/operation.h"
#include "libplatform/copy.h"

namespace barempi::mpi::rma {

/// Null for MPI_REPLACE and MPI_NO_OP, and for what the standard does not define.
inline Kernel kernel_of(const Action& action) {
    return action.combines() ? find_predefined(action.element)->kernel_for(action.op) : nullptr;
}

/// `in` and `old` are packed, and empty if the action has no use for them.
void apply(const Action& action, uint64_t base, channel::UpdateLock& lock, Pieces pieces, Bytes in,
           MutableBytes old);

/// Cuts the first `size` bytes of `place` into batches of whole elements, whose pieces and data
/// together fit into `room`. `emit` also learns which of the packed bytes those are.
void in_batches(const Buffer& place, size_t size, size_t element_size, size_t room,
                FunctionRef<void(Pieces, size_t first, size_t count)> emit);

} // namespace barempi::mpi::rma
