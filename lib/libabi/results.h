// Results whose kind depends on another argument, and which are therefore translated in place after
// the call. `Numbers` has an ABI's codec for each kind of number.
#pragma once

#include <mpi.h>
#include <optional>
#include <span>

namespace barempi::abi {

/// Gives nothing unless the key, which is ours, is that of a predefined attribute with named
/// values.
template <typename Numbers> std::optional<int> their_attribute(int key, const void* our_value) {
    auto* translate = key == MPI_IO || key == MPI_HOST ? Numbers::rank::to_theirs
                      : key == MPI_LASTUSEDCODE        ? Numbers::error_code::to_theirs
                      : key == MPI_WIN_CREATE_FLAVOR   ? Numbers::flavor::to_theirs
                      : key == MPI_WIN_MODEL           ? Numbers::model::to_theirs
                                                       : nullptr;
    return translate ? std::optional(translate(*static_cast<const int*>(our_value))) : std::nullopt;
}

/// The address of an integer that has this value for as long as the process lives.
const int* lasting_copy(int value);

/// C gets the address of a predefined attribute's value.
template <typename Numbers> void translate_c_attribute(int key, void* result) {
    const void*& address = *static_cast<const void**>(result);
    if (const auto value = their_attribute<Numbers>(key, address)) {
        address = lasting_copy(*value);
    }
}

/// Fortran gets the value itself, as an `Integer`.
template <typename Numbers, typename Integer>
void translate_fortran_attribute(int key, void* result) {
    if (const auto value = their_attribute<Numbers>(key, result)) {
        *static_cast<Integer*>(result) = *value;
    }
}

/// The address that MPI_Buffer_detach gives.
inline void translate_buffer(void* result, uintptr_t their_automatic) {
    void*& address = *static_cast<void**>(result);
    address = address == MPI_BUFFER_AUTOMATIC ? reinterpret_cast<void*>(their_automatic) : address;
}

/// The integers of MPI_Type_get_contents. An array's end with its order.
template <typename Numbers> void translate_contents(int our_datatype, int* integers) {
    MPI_Count count = 0;
    MPI_Count unused = 0;
    int combiner = 0;
    PMPI_Type_get_envelope_c(PMPI_Type_f2c(our_datatype), &count, &unused, &unused, &unused,
                             &combiner);
    if (combiner == MPI_COMBINER_SUBARRAY || combiner == MPI_COMBINER_DARRAY) {
        integers[count - 1] = Numbers::order::to_theirs(integers[count - 1]);
    }
    if (combiner == MPI_COMBINER_DARRAY) { // Before the order are distribs, dargs and psizes.
        const MPI_Count dimensions = integers[2];
        for (int& each : std::span(integers + count - 1 - 3 * dimensions, dimensions)) {
            each = Numbers::distribution::to_theirs(each);
        }
    }
}

} // namespace barempi::abi
