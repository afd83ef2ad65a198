// Process sets.
#pragma once

#include "libmpi/api/arguments.h"

namespace barempi::mpi::api {

/// The communicator that has the processes of the set, or null if there is no such set.
const Communicator* find_process_set(const char* name);

} // namespace barempi::mpi::api
