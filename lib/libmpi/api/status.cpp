// Reading and writing a status.
#include "libmpi/pt2pt/status.h"

#include "libmpi/api/arguments.h"

namespace barempi::mpi::api {
namespace {

void MPI_Get_count(const MPI_Status* status, MPI_Datatype datatype, CountRef count) {
    const auto size = static_cast<int64_t>(StatusDetails::of(REQUIRED(status)).size);
    const int64_t unit = datatype_of(datatype).size;
    count.set(size == 0 ? 0 : unit != 0 && size % unit == 0 ? size / unit : MPI_UNDEFINED);
}

/// Also MPI_Get_elements_x.
void MPI_Get_elements(const MPI_Status* status, MPI_Datatype datatype, CountRef count) {
    const auto size = static_cast<int64_t>(StatusDetails::of(REQUIRED(status)).size);
    count.set(count_basic_elements(datatype_of(datatype), size).value_or(MPI_UNDEFINED));
}

/// Also MPI_Status_set_elements_x.
void MPI_Status_set_elements(MPI_Status* status, MPI_Datatype datatype, MPI_Count count) {
    StatusDetails details = StatusDetails::of(REQUIRED(status));
    details.size = size_of_basic_elements(datatype_of(datatype), checked_count(count));
    details.store(*status);
}

void MPI_Test_cancelled(const MPI_Status* status, int* flag) {
    REQUIRED(flag) = StatusDetails::of(REQUIRED(status)).cancelled != 0;
}

void MPI_Status_set_cancelled(MPI_Status* status, int flag) {
    StatusDetails{StatusDetails::of(REQUIRED(status)).size, flag}.store(*status);
}

void MPI_Status_get_source(const MPI_Status* status, int* source) {
    REQUIRED(source) = REQUIRED(status).MPI_SOURCE;
}

void MPI_Status_set_source(MPI_Status* status, int source) {
    REQUIRED(status).MPI_SOURCE = source;
}

void MPI_Status_get_tag(const MPI_Status* status, int* tag) {
    REQUIRED(tag) = REQUIRED(status).MPI_TAG;
}

void MPI_Status_set_tag(MPI_Status* status, int tag) {
    REQUIRED(status).MPI_TAG = tag;
}

void MPI_Status_get_error(const MPI_Status* status, int* error) {
    REQUIRED(error) = REQUIRED(status).MPI_ERROR;
}

void MPI_Status_set_error(MPI_Status* status, int error) {
    REQUIRED(status).MPI_ERROR = error;
}

} // namespace
} // namespace barempi::mpi::api

#include "entry_points/status.inc"
