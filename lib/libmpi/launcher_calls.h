// Requests to mpirun itself.
#pragma once

#include "libwire/launcher.h"

namespace barempi::mpi {

/// Waits for the outcome, and throws a failure as `error_class`.
wire::launcher::Outcome ask_launcher(const wire::launcher::Request& request, int error_class);

} // namespace barempi::mpi
