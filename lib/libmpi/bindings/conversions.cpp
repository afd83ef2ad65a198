// Handles and statuses between C and Fortran. A handle has the same value in both.
#include "libmpi/bindings/binding.h"

using namespace barempi;
using namespace barempi::mpi;

#define BAREMPI_CONVERT(name, Handle)                                                              \
    BAREMPI_DEFINE(MPI_Fint, name##_c2f, (Handle object)) {                                        \
        return static_cast<MPI_Fint>(address_of(object));                                          \
    }                                                                                              \
    BAREMPI_DEFINE(Handle, name##_f2c, (MPI_Fint object)) {                                        \
        return reinterpret_cast<Handle>(intptr_t{object});                                         \
    }
BAREMPI_CONVERT(Comm, MPI_Comm)
BAREMPI_CONVERT(Type, MPI_Datatype)
BAREMPI_CONVERT(Group, MPI_Group)
BAREMPI_CONVERT(Request, MPI_Request)
BAREMPI_CONVERT(Message, MPI_Message)
BAREMPI_CONVERT(Op, MPI_Op)
BAREMPI_CONVERT(Info, MPI_Info)
BAREMPI_CONVERT(Errhandler, MPI_Errhandler)

BAREMPI_DEFINE(int, Status_c2f, (const MPI_Status* c_status, MPI_Fint* f_status)) {
    return guarded(__func__, [&] {
        std::memcpy(&REQUIRED(f_status), &REQUIRED(c_status), sizeof(MPI_Status));
    });
}

BAREMPI_DEFINE(int, Status_f2c, (const MPI_Fint* f_status, MPI_Status* c_status)) {
    return guarded(__func__, [&] {
        std::memcpy(&REQUIRED(c_status), &REQUIRED(f_status), sizeof(MPI_Status));
    });
}
