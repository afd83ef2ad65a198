#include "libmpi/api/fortran_markers.h"

#include <mpi.h>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" {
/// A COMMON block gets as many underscores as a routine does.
#define BAREMPI_MARKER(name, size)                                                                 \
    alignas(64) int barempi_##name##_[size];                                                       \
    [[gnu::alias("barempi_" #name "_")]] extern int barempi_##name[size], barempi_##name##__[size]
BAREMPI_MARKER(bottom, 1);
BAREMPI_MARKER(in_place, 1);
BAREMPI_MARKER(buffer_automatic, 1);
BAREMPI_MARKER(status_ignore, MPI_F_STATUS_SIZE);
BAREMPI_MARKER(statuses_ignore, MPI_F_STATUS_SIZE);
BAREMPI_MARKER(errcodes_ignore, 1);
BAREMPI_MARKER(unweighted, 1);
BAREMPI_MARKER(weights_empty, 1);
BAREMPI_MARKER(argv_null, 1);
BAREMPI_MARKER(argvs_null, 1);

MPI_Fint* MPI_F_STATUS_IGNORE = barempi_status_ignore_;
MPI_Fint* MPI_F_STATUSES_IGNORE = barempi_statuses_ignore_;
MPI_F08_status* MPI_F08_STATUS_IGNORE = reinterpret_cast<MPI_F08_status*>(barempi_status_ignore_);
MPI_F08_status* MPI_F08_STATUSES_IGNORE =
    reinterpret_cast<MPI_F08_status*>(barempi_statuses_ignore_);
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
