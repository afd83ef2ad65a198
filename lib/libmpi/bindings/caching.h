// Attributes, for C's bindings and for Fortran's. `Handle` is MPI_Comm or MPI_Datatype.
#pragma once

#include "libmpi/bindings/binding.h"

namespace barempi::mpi {

template <typename Handle>
constexpr HandleKind kind_of =
    std::is_same_v<Handle, MPI_Comm> ? HandleKind::comm : HandleKind::datatype;

inline Attributes& attributes_of(MPI_Comm comm) {
    return communicator_of(comm).attributes;
}

inline Attributes& attributes_of(MPI_Datatype datatype) {
    return datatype_of(datatype).attributes;
}

inline MPI_Comm blamed_for(MPI_Comm comm) {
    return comm;
}

inline MPI_Comm blamed_for(MPI_Datatype /*datatype*/) {
    return MPI_COMM_WORLD;
}

inline bool is_predefined_key(int key) {
    return key >= MPI_TAG_UB && key <= MPI_UNIVERSE_SIZE;
}

/// Every communicator has them, though the standard promises them only of the world.
AttributeValue& predefined_attribute(int key);

template <typename Handle>
int set_attribute(const char* function, Handle owner, int key, AttributeValue value) {
    return guarded(function, blamed_for(owner), [&] {
        attributes_of(owner).set(owner, runtime().keyvals.find(key, kind_of<Handle>), value);
    });
}

/// Calls `give(value)` if there is one.
template <typename Handle, typename Give>
int get_attribute(const char* function, Handle owner, int key, int* flag, Give give) {
    return guarded(function, blamed_for(owner), [&] {
        Attributes& attributes = attributes_of(owner);
        AttributeValue* value =
            kind_of<Handle> == HandleKind::comm && is_predefined_key(key)
                ? &predefined_attribute(key)
                : attributes.find(runtime().keyvals.find(key, kind_of<Handle>)->key);
        REQUIRED(flag) = value != nullptr;
        if (value) {
            give(*value);
        }
    });
}

} // namespace barempi::mpi
