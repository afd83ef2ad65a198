// Handles and statuses between C and Fortran. A handle has the same value in both, and a status the
// same layout.
#include "libmpi/api/arguments.h"

namespace barempi::mpi::api {
namespace {

/// MPI_Comm_c2f, MPI_Type_c2f, MPI_Group_c2f, MPI_Request_c2f, MPI_Message_c2f, MPI_Op_c2f,
/// MPI_Info_c2f, MPI_Errhandler_c2f, MPI_Win_c2f, MPI_File_c2f, MPI_Session_c2f, MPI_Comm_toint,
/// MPI_Type_toint, MPI_Group_toint, MPI_Request_toint, MPI_Message_toint, MPI_Op_toint,
/// MPI_Info_toint, MPI_Errhandler_toint, MPI_Win_toint, MPI_File_toint, MPI_Session_toint.
MPI_Fint to_integer(const void* handle) {
    return static_cast<MPI_Fint>(address_of(handle));
}

/// MPI_Comm_f2c, MPI_Type_f2c, MPI_Group_f2c, MPI_Request_f2c, MPI_Message_f2c, MPI_Op_f2c,
/// MPI_Info_f2c, MPI_Errhandler_f2c, MPI_Win_f2c, MPI_File_f2c, MPI_Session_f2c, MPI_Comm_fromint,
/// MPI_Type_fromint, MPI_Group_fromint, MPI_Request_fromint, MPI_Message_fromint, MPI_Op_fromint,
/// MPI_Info_fromint, MPI_Errhandler_fromint, MPI_Win_fromint, MPI_File_fromint,
/// MPI_Session_fromint.
template <typename Handle> Handle from_integer(MPI_Fint handle) {
    return reinterpret_cast<Handle>(intptr_t{handle});
}

/// MPI_Status_c2f, MPI_Status_f2c, MPI_Status_c2f08, MPI_Status_f082c, MPI_Status_f2f08 and
/// MPI_Status_f082f.
template <typename From, typename To> void copy_status(const From* status, To* converted) {
    std::memcpy(&REQUIRED(converted), &REQUIRED(status), sizeof(MPI_Status));
}

} // namespace
} // namespace barempi::mpi::api

#include "entry_points/handle_conversion.inc"
