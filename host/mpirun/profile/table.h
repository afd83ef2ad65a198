// The table of --profile.
#pragma once

#include "host/mpirun/profile/recordings.h"

namespace barempi::host {

/// Returns the table's lines. There must be at least one recording.
std::vector<std::string> profile_table(const Recordings& recordings);

} // namespace barempi::host
