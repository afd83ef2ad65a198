// The lengths of those arrays whose length no argument gives, for bindings that convert their
// elements. Each takes a communicator as Fortran has it, and gives 0 for a wrong one.
#pragma once

namespace barempi::mpi::api::fortran {

// How many datatypes MPI_ALLTOALLW and its kin take.
int partner_count(int comm);
int source_count(int comm);
int destination_count(int comm);

/// An argument that only the root has to give is 0 on the other ranks.
int only_at_root(const int& count, int root, int comm);

} // namespace barempi::mpi::api::fortran
