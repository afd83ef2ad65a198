// What the library has to know of the ABI that a program was built for. lib/libabi translates the
// arguments of a call, but a callback is called later, and some values are not arguments at all.
#pragma once

#include "libmpi/base/handle_table.h"

namespace barempi::mpi {

/// The defaults describe our own ABI.
struct CallerAbi {
    /// A callback whose handles are of 32 bits reads the low half of the result.
    uintptr_t (*their_handle)(HandleKind, uintptr_t) = [](HandleKind, uintptr_t own) {
        return own;
    };
    int (*their_error)(int) = [](int code) { return code; };
    int (*our_error)(int) = [](int code) { return code; };
    /// These two convert in place, since no other ABI's status is larger than ours.
    void (*to_their_status)(MPI_Status&) = [](MPI_Status&) {};
    void (*to_our_status)(MPI_Status&) = [](MPI_Status&) {};
    /// Ours is also the length of a block, so another ABI's cannot be translated into it.
    int default_darg = MPI_DISTRIBUTE_DFLT_DARG;
    size_t bsend_overhead = MPI_BSEND_OVERHEAD;

    template <typename Handle> Handle for_callback(HandleKind kind, Handle own) const {
        return reinterpret_cast<Handle>(their_handle(kind, address_of(own)));
    }
};

inline constexpr CallerAbi own_abi;

/// Another ABI's library sets this before each call that reads it, for C or for Fortran.
inline constinit thread_local const CallerAbi* caller_abi = &own_abi;

} // namespace barempi::mpi
