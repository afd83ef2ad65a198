// The predefined datatypes that hold data, as plain facts. The proxy links this too, to accumulate.
#pragma once

#include "libmpi/datatype/datatype.h"

#include <span>

namespace barempi::mpi {

struct Element {
    MPI_Datatype handle;
    const char* name;
    Kernel (*kernel_for)(MPI_Op operation);
    int64_t size; ///< When it is packed.

    // Only in a basic type.
    int64_t alignment = 0;
    ExternalForm external{};

    // Only in a pair, whose parts precede it in the list.
    MPI_Datatype value = nullptr;
    MPI_Datatype index = nullptr;
    int64_t index_offset = 0;
};

std::span<const Element> all_elements();

} // namespace barempi::mpi
