// What Open MPI's mpi.h and its module mpi call by names that are not the standard's.
#include "libabi/exports.h"

// NOLINTBEGIN(bugprone-macro-parentheses,readability-identifier-naming)
#define BAREMPI_ATTRIBUTE_FUNCTIONS(prefix)                                                        \
    BAREMPI_DUP_FUNCTION(prefix##DUP_FN)                                                           \
    extern "C" int theirs_##prefix##NULL_COPY_FN(void*, int, void*, void*, void*, int* flag) {     \
        *flag = 0;                                                                                 \
        return MPI_SUCCESS;                                                                        \
    }                                                                                              \
    extern "C" int theirs_##prefix##NULL_DELETE_FN(void*, int, void*, void*) {                     \
        return MPI_SUCCESS;                                                                        \
    }
BAREMPI_ATTRIBUTE_FUNCTIONS(OMPI_C_MPI_)
BAREMPI_ATTRIBUTE_FUNCTIONS(OMPI_C_MPI_COMM_)
BAREMPI_ATTRIBUTE_FUNCTIONS(OMPI_C_MPI_TYPE_)
BAREMPI_ATTRIBUTE_FUNCTIONS(OMPI_C_MPI_WIN_)

// MPI_SIZEOF has a routine for each type and each number of dimensions.
#define BAREMPI_SHAPE(type, bytes, shape)                                                          \
    BAREMPI_SIZEOF(mpi_sizeof_##type##_##shape##_, bytes)                                          \
    BAREMPI_SIZEOF(pmpi_sizeof_##type##_##shape##_, bytes)
#define BAREMPI_FOUR_SHAPES(type, bytes, a, b, c, d)                                               \
    BAREMPI_SHAPE(type, bytes, a)                                                                  \
    BAREMPI_SHAPE(type, bytes, b)                                                                  \
    BAREMPI_SHAPE(type, bytes, c)                                                                  \
    BAREMPI_SHAPE(type, bytes, d)
#define BAREMPI_TYPE(type, bytes)                                                                  \
    BAREMPI_FOUR_SHAPES(type, bytes, scalar, r1, r2, r3)                                           \
    BAREMPI_FOUR_SHAPES(type, bytes, r4, r5, r6, r7)                                               \
    BAREMPI_FOUR_SHAPES(type, bytes, r8, r9, r10, r11)                                             \
    BAREMPI_FOUR_SHAPES(type, bytes, r12, r13, r14, r15)
BAREMPI_TYPE(character, 1)
BAREMPI_TYPE(logical, 4)
BAREMPI_TYPE(int8, 1)
BAREMPI_TYPE(int16, 2)
BAREMPI_TYPE(int32, 4)
BAREMPI_TYPE(int64, 8)
BAREMPI_TYPE(real32, 4)
BAREMPI_TYPE(real64, 8)
BAREMPI_TYPE(real128, 16)
BAREMPI_TYPE(complex32, 8)
BAREMPI_TYPE(complex64, 16)
BAREMPI_TYPE(complex128, 32)
// NOLINTEND(bugprone-macro-parentheses,readability-identifier-naming)
