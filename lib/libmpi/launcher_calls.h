// Requests to mpirun itself.
#pragma once

#include "libformats/launcher.h"

namespace barempi::mpi {

/// Waits for the outcome, and throws a failure as `error_class`.
formats::launcher::Outcome ask_launcher(const formats::launcher::Call& request, int error_class);

} // namespace barempi::mpi
