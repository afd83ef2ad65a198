// Attributes, for C's bindings and for Fortran's. `Handle` is MPI_Comm, MPI_Datatype or MPI_Win.
#pragma once

#include "libmpi/api/win.h"

namespace barempi::mpi::api {

inline Attributes& attributes_of(MPI_Comm comm) {
    return communicator_of(comm).attributes;
}

inline Attributes& attributes_of(MPI_Datatype datatype) {
    return datatype_of(datatype).attributes;
}

inline Attributes& attributes_of(MPI_Win win) {
    return owner_of(win).communicator->attributes;
}

/// Null unless the key is one of the standard's for that kind of object.
AttributeValue* predefined_attribute(MPI_Comm comm, int key);
inline AttributeValue* predefined_attribute(MPI_Datatype /*datatype*/, int /*key*/) {
    return nullptr;
}
inline AttributeValue* predefined_attribute(MPI_Win win, int key) {
    return key >= MPI_WIN_BASE && key <= MPI_WIN_MODEL
               ? &window_of(win).predefined_attributes[key - MPI_WIN_BASE]
               : nullptr;
}

template <typename Handle> void set_attribute(Handle owner, int key, AttributeValue value) {
    attributes_of(owner).set(owner, instance().keyvals.find(key, kind_of<Handle>), value);
}

/// Sets `flag`, and returns the value or null.
template <typename Handle> AttributeValue* get_attribute(Handle owner, int key, int* flag) {
    Attributes& attributes = attributes_of(owner);
    AttributeValue* value = predefined_attribute(owner, key);
    value = value ? value : attributes.find(instance().keyvals.find(key, kind_of<Handle>)->key);
    REQUIRED(flag) = value != nullptr;
    return value;
}

} // namespace barempi::mpi::api
