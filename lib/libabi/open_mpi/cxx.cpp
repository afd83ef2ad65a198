// Open MPI 4's mpi.h has inline code for the C++ bindings, which makes every C++ file refer to
// these five. Programs that keep to the C functions, such as PETSc's solvers, never call them.
#include "libabi/refuse_bindings.h"

#define BAREMPI_REFUSED(symbol) extern "C" [[gnu::alias("barempi_refuse_cxx")]] void symbol();

extern "C" void barempi_refuse_cxx() {
    barempi::abi::refuse_cxx();
}

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
BAREMPI_REFUSED(_ZN3MPI4CommC2Ev)
BAREMPI_REFUSED(_ZN3MPI3Win4FreeEv)
BAREMPI_REFUSED(_ZN3MPI8Datatype4FreeEv)
BAREMPI_REFUSED(ompi_mpi_cxx_op_intercept)
BAREMPI_REFUSED(ompi_op_set_cxx_callback)
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
