// The COMMON blocks that Fortran's MPI_BOTTOM and its kin are. Only their addresses matter. They
// are in the C library because C has names for two of them.
#pragma once

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
#define BAREMPI_DECLARE_MARKER(name)                                                               \
    extern "C" int barempi_##name[], barempi_##name##_[], barempi_##name##__[]
BAREMPI_DECLARE_MARKER(bottom);
BAREMPI_DECLARE_MARKER(in_place);
BAREMPI_DECLARE_MARKER(buffer_automatic);
BAREMPI_DECLARE_MARKER(status_ignore);
BAREMPI_DECLARE_MARKER(statuses_ignore);
BAREMPI_DECLARE_MARKER(errcodes_ignore);
BAREMPI_DECLARE_MARKER(unweighted);
BAREMPI_DECLARE_MARKER(weights_empty);
BAREMPI_DECLARE_MARKER(argv_null);
BAREMPI_DECLARE_MARKER(argvs_null);
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace barempi::mpi {

inline bool is_one_of(const void* address, const int* first, const int* second, const int* third) {
    return address == first || address == second || address == third;
}

} // namespace barempi::mpi

/// A dynamic program has its own copy of a block, under whichever name its compiler's flags give.
#define BAREMPI_IS_MARKER(address, name)                                                           \
    barempi::mpi::is_one_of(address, barempi_##name##_, barempi_##name, barempi_##name##__)
