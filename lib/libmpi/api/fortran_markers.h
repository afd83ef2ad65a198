// The COMMON blocks that Fortran's MPI_BOTTOM and its kin are. Only their addresses matter. They
// are in the C library because C has names for two of them.
#pragma once

// NOLINTBEGIN(readability-identifier-naming)
extern "C" int barempi_bottom_[], barempi_in_place_[], barempi_status_ignore_[],
    barempi_statuses_ignore_[], barempi_errcodes_ignore_[], barempi_unweighted_[],
    barempi_weights_empty_[], barempi_argv_null_[], barempi_argvs_null_[];
// NOLINTEND(readability-identifier-naming)
