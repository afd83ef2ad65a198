// Maps ranks to nodes. Binding them to cores is left to each node's proxy, or to a rankfile.
#pragma once

#include "host/mpirun/launch/job_spec.h"

namespace barempi::host {

/// `facts` has an entry for each node. Native apps go to native nodes, and the others to the rest.
/// Throws a Problem if a node would get more ranks than it can run.
std::vector<wire::RankRun> map_ranks(const JobSpec& job, const std::vector<wire::Welcome>& facts);

/// What MPI_Get_processor_name gives on each node: its own name, followed by its number in the job
/// if another has that name too.
Words processor_names(const std::vector<wire::Welcome>& facts);

} // namespace barempi::host
