// The layouts of parts of multidimensional arrays. The arguments have been checked.
#pragma once

#include "libmpi/datatype/datatype.h"

namespace barempi::mpi {

/// Along one dimension of `size` elements: blocks of `length`, every `period`, from `first` on.
struct Slice {
    int64_t size, first, length, period;
};

/// The slices come in the order in which their indices vary, the fastest first.
Layout slice_array(std::span<const Slice> slices, DatatypePointer element);

} // namespace barempi::mpi
