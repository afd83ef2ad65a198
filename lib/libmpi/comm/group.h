// Groups of processes.
#pragma once

#include "libmpi/base/process_info.h"

#include <vector>

namespace barempi::mpi {

using Group = std::vector<ProcessId>;

/// Returns MPI_IDENT, MPI_SIMILAR or MPI_UNEQUAL.
int compare(const Group& one, const Group& other);
/// Gives for each process of `some` its rank in `all`, or MPI_UNDEFINED.
std::vector<int> ranks_in(const Group& some, const Group& all);
/// Gives those of `group` that are in `other`, or without `inside` those that are not.
Group filtered(const Group& group, const Group& other, bool inside);

} // namespace barempi::mpi
