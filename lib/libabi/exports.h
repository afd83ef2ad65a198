// For the functions that other MPIs' headers and modules call by names of their own. A name that
// begins with "theirs_" is exported without that, by tools/abi_symbols.py.
#pragma once

#include <mpi.h>

// NOLINTBEGIN(bugprone-macro-parentheses)

/// MPI_COMM_DUP_FN and its kin. The handle is not read, so its type does not matter.
#define BAREMPI_DUP_FUNCTION(name)                                                                 \
    extern "C" int theirs_##name(void*, int, void*, void* in, void** out, int* flag) {             \
        *out = in;                                                                                 \
        *flag = 1;                                                                                 \
        return MPI_SUCCESS;                                                                        \
    }

/// One of the specific routines behind Fortran's MPI_SIZEOF.
#define BAREMPI_SIZEOF(name, bytes)                                                                \
    extern "C" void theirs_##name(void*, int* size, int* ierror) {                                 \
        *size = bytes;                                                                             \
        *ierror = MPI_SUCCESS;                                                                     \
    }

// NOLINTEND(bugprone-macro-parentheses)
