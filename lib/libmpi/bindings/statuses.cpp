// Reading and writing what a status hides.
#include "libmpi/bindings/binding.h"

#include <climits>

namespace barempi::mpi {
namespace {

template <typename Count>
int get_elements(const char* function, const MPI_Status* status, MPI_Datatype datatype,
                 Count* count) {
    return guarded(function, [&] {
        const auto size = static_cast<int64_t>(StatusDetails::of(REQUIRED(status)).size);
        const auto elements = count_basic_elements(datatype_of(datatype), size);
        REQUIRED(count) = elements && std::in_range<Count>(*elements) ? *elements : MPI_UNDEFINED;
    });
}

int set_elements(const char* function, MPI_Status* status, MPI_Datatype datatype, int64_t count) {
    return guarded(function, [&] {
        StatusDetails details = StatusDetails::of(REQUIRED(status));
        details.size = size_of_basic_elements(datatype_of(datatype), checked_count(count));
        details.store(*status);
    });
}

} // namespace
} // namespace barempi::mpi

using namespace barempi::mpi;

BAREMPI_DEFINE(int, Get_count, (const MPI_Status* status, MPI_Datatype datatype, int* count)) {
    return guarded(__func__, [&] {
        const uint64_t size = StatusDetails::of(REQUIRED(status)).size;
        const uint64_t unit = datatype_of(datatype).size;
        const bool whole = unit != 0 && size % unit == 0 && size / unit <= INT_MAX;
        REQUIRED(count) = size == 0 ? 0 : whole ? static_cast<int>(size / unit) : MPI_UNDEFINED;
    });
}

BAREMPI_DEFINE(int, Get_elements, (const MPI_Status* status, MPI_Datatype datatype, int* count)) {
    return get_elements(__func__, status, datatype, count);
}

BAREMPI_DEFINE(int, Get_elements_x,
               (const MPI_Status* status, MPI_Datatype datatype, MPI_Count* count)) {
    return get_elements(__func__, status, datatype, count);
}

BAREMPI_DEFINE(int, Status_set_elements, (MPI_Status * status, MPI_Datatype datatype, int count)) {
    return set_elements(__func__, status, datatype, count);
}

BAREMPI_DEFINE(int, Status_set_elements_x,
               (MPI_Status * status, MPI_Datatype datatype, MPI_Count count)) {
    return set_elements(__func__, status, datatype, count);
}

BAREMPI_DEFINE(int, Test_cancelled, (const MPI_Status* status, int* flag)) {
    return guarded(__func__,
                   [&] { REQUIRED(flag) = StatusDetails::of(REQUIRED(status)).cancelled != 0; });
}

BAREMPI_DEFINE(int, Status_set_cancelled, (MPI_Status * status, int flag)) {
    return guarded(__func__, [&] {
        StatusDetails{StatusDetails::of(REQUIRED(status)).size, flag}.store(*status);
    });
}
