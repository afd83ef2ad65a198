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
BAREMPI_CONVERT(Win, MPI_Win)
BAREMPI_CONVERT(File, MPI_File)

// A status has the same layout everywhere.
// NOLINTBEGIN(bugprone-macro-parentheses): `From` and `To` are types.
#define BAREMPI_COPY_STATUS(name, From, To)                                                        \
    BAREMPI_DEFINE(int, Status_##name, (const From* status, To* converted)) {                      \
        return guarded(__func__, [&] {                                                             \
            std::memcpy(&REQUIRED(converted), &REQUIRED(status), sizeof(MPI_Status));              \
        });                                                                                        \
    }
// NOLINTEND(bugprone-macro-parentheses)
BAREMPI_COPY_STATUS(c2f, MPI_Status, MPI_Fint)
BAREMPI_COPY_STATUS(f2c, MPI_Fint, MPI_Status)
BAREMPI_COPY_STATUS(c2f08, MPI_Status, MPI_F08_status)
BAREMPI_COPY_STATUS(f082c, MPI_F08_status, MPI_Status)
BAREMPI_COPY_STATUS(f2f08, MPI_Fint, MPI_F08_status)
BAREMPI_COPY_STATUS(f082f, MPI_F08_status, MPI_Fint)
