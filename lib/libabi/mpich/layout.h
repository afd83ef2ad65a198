// The types of MPICH's ABI, libmpich.so.12 or libmpi.so.12. Its values are in values.txt.
#pragma once

#include "libabi/handles.h"

namespace barempi::abi::mpich {

template <HandleKind Kind>
using CHandle = std::conditional_t<Kind == HandleKind::file, uintptr_t, uint32_t>;

/// Our first datatype would be their MPI_DATATYPE_NULL, so datatypes get two top bits that no
/// predefined handle has. In no other kind does one of our handles meet one of theirs.
struct CEncoding {
    static uintptr_t encode(HandleKind kind, uintptr_t handle) {
        return kind == HandleKind::datatype ? handle ^ 0xc000'0000 : handle;
    }
    static uintptr_t decode(HandleKind kind, uintptr_t handle) { return encode(kind, handle); }
};

/// Their mpi.h converts a handle for Fortran with a cast.
using FortranEncoding = CEncoding;

struct Status {
    uint32_t size_low;
    uint32_t size_high_and_cancelled; ///< The lowest bit is the flag.
    int source;
    int tag;
    int error;

    uint64_t size() const { return uint64_t{size_high_and_cancelled >> 1} << 32 | size_low; }
    bool is_cancelled() const { return size_high_and_cancelled % 2 == 1; }
    void set_details(uint64_t new_size, bool was_cancelled) {
        size_low = static_cast<uint32_t>(new_size);
        size_high_and_cancelled = static_cast<uint32_t>(new_size >> 32 << 1) | was_cancelled;
    }
};

} // namespace barempi::abi::mpich
