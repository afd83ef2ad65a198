// The predefined datatypes, and the predefined operations on them.
#pragma once

#include "libbase/bytes.h"
#include "libmpi/error.h"

namespace barempi::mpi {

/// out[i] = left[i] op right[i], over `size` bytes. `out` may be either operand.
using Kernel = void (*)(const std::byte* left, const std::byte* right, std::byte* out, size_t size);

struct Datatype {
    /// Bytes from one element to the next, or 0 for no datatype. All of them travel in a message.
    uint8_t extent = 0;
    uint8_t size = 0; ///< Without the padding that a pair such as MPI_DOUBLE_INT has.
    /// Null for an operation that the standard does not define on this type.
    Kernel (*kernel_for)(uintptr_t operation) = nullptr;
    const char* name = nullptr;
};

constexpr uintptr_t first_datatype = 512;
extern const std::array<Datatype, 256> predefined_datatypes;

inline const Datatype& datatype_of(MPI_Datatype handle) {
    const uintptr_t index = address_of(handle) - first_datatype;
    if (index >= predefined_datatypes.size() || predefined_datatypes[index].extent == 0)
        [[unlikely]] {
        fail(MPI_ERR_TYPE,
             index == 0 ? "the datatype is MPI_DATATYPE_NULL" : "the datatype is not one");
    }
    return predefined_datatypes[index];
}

Kernel kernel_of(MPI_Op operation, const Datatype& datatype);

} // namespace barempi::mpi
