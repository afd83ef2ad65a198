// What MPICH's mpi.h and its module mpi call by names that are not the standard's.
#include "libabi/exports.h"

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
BAREMPI_DUP_FUNCTION(MPIR_Dup_fn)

// MPI_SIZEOF has a routine for a scalar and one for a vector of each type.
#define BAREMPI_TYPE(type, bytes)                                                                  \
    BAREMPI_SIZEOF(__mpi_sizeofs_MOD_mpi_sizeof_##type, bytes)                                     \
    BAREMPI_SIZEOF(__mpi_sizeofs_MOD_mpi_sizeof_##type##v, bytes)
BAREMPI_TYPE(ch, 1)
BAREMPI_TYPE(l, 4)
BAREMPI_TYPE(i, 4)
BAREMPI_TYPE(i1, 1)
BAREMPI_TYPE(i2, 2)
BAREMPI_TYPE(i8, 8)
BAREMPI_TYPE(r, 4)
BAREMPI_TYPE(d, 8)
BAREMPI_TYPE(cx, 8)

// The module has TYPE(MPI_Comm) and its kin, with the operators == and /=.
#define BAREMPI_COMPARISONS(type)                                                                  \
    extern "C" int theirs___mpi_constants_MOD_##type##eq(const int* left, const int* right) {      \
        return *left == *right;                                                                    \
    }                                                                                              \
    extern "C" int theirs___mpi_constants_MOD_##type##neq(const int* left, const int* right) {     \
        return *left != *right;                                                                    \
    }
BAREMPI_COMPARISONS(comm)
BAREMPI_COMPARISONS(datatype)
BAREMPI_COMPARISONS(errhandler)
BAREMPI_COMPARISONS(file)
BAREMPI_COMPARISONS(group)
BAREMPI_COMPARISONS(info)
BAREMPI_COMPARISONS(message)
BAREMPI_COMPARISONS(op)
BAREMPI_COMPARISONS(request)
BAREMPI_COMPARISONS(session)
BAREMPI_COMPARISONS(win)
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
