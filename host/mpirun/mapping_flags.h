// The flags that say where ranks run.
#pragma once

#include "host/common/flags.h"
#include "host/mpirun/launch/job_nodes.h"

namespace barempi::host {

void add_mapping_flags(Flags& flags, JobSpec& job);

/// Refuses what contradicts the job's rankfile. If no flag says which nodes there are, they become
/// the hosts that it names.
void adopt_rankfile(const JobSpec& job, NodeOptions& nodes);

} // namespace barempi::host
