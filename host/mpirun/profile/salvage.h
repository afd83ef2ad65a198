// Reads the recording of a rank that has not handed it in, out of the rank's memory.
#pragma once

#include "host/mpirun/diagnose/probe.h"
#include "host/mpirun/profile/recordings.h"

namespace barempi::host {

/// Adds to `recordings`, unless the rank has nothing that is not there.
void salvage_recording(const Probe& rank, uint16_t node, Recordings& recordings);

} // namespace barempi::host
