// The types of Open MPI's ABI, libmpi.so.40. Its values are in values.txt.
#pragma once

#include "libabi/handles.h"

namespace barempi::abi::open_mpi {

template <HandleKind> using CHandle = uintptr_t;

/// A predefined handle is the address of an aligned object, so the others are odd.
struct CEncoding {
    static uintptr_t encode(HandleKind /*kind*/, uintptr_t ours) { return ours * 2 + 1; }
    static uintptr_t decode(HandleKind /*kind*/, uintptr_t theirs) {
        return theirs % 2 == 1 ? theirs / 2 : 0;
    }
};

/// Their predefined handles are small numbers, and those of our objects are large ones.
struct FortranEncoding {
    static uintptr_t encode(HandleKind /*kind*/, uintptr_t ours) { return ours; }
    static uintptr_t decode(HandleKind /*kind*/, uintptr_t theirs) { return theirs; }
};

/// It is packed because Fortran's is only as aligned as an INTEGER.
struct [[gnu::packed]] Status {
    int source;
    int tag;
    int error;
    int cancelled;
    uint64_t byte_count;

    uint64_t size() const { return byte_count; }
    bool is_cancelled() const { return cancelled != 0; }
    void set_details(uint64_t new_size, bool was_cancelled) {
        byte_count = new_size;
        cancelled = was_cancelled;
    }
};

} // namespace barempi::abi::open_mpi
