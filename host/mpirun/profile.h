// The table of --profile.
#pragma once

#include "host/mpirun/recordings.h"

namespace barempi::host {

/// For at least one recording.
std::vector<std::string> profile_table(const Recordings& recordings);

} // namespace barempi::host
