// Brings what the profiler has recorded to mpirun. Without --profile and --trace, nothing happens.
#pragma once

#include "libmpi/launcher/client.h"

namespace barempi::mpi {

/// What mpirun has asked this process to record.
Profiler::Level wanted_profile(const ProcessInfo& self);

/// For the end of MPI_Init, and for MPI_Finalize. With --trace, both read mpirun's clock.
void start_profile(Profiler& profiler, LauncherClient& launcher);
void upload_profile(Profiler& profiler, LauncherClient& launcher);

} // namespace barempi::mpi
