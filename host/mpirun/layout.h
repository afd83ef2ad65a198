// Which rank goes to which node.
#pragma once

#include "host/mpirun/request.h"

namespace barempi::host {

/// `facts` has an entry for each node. Native parts go to native nodes, and the others to the rest.
/// Throws a Problem if a node would get more ranks than it can run.
std::vector<wire::RankRun> lay_out(const JobRequest& job, const std::vector<wire::Welcome>& facts);

/// What MPI_Get_processor_name gives on each node: its own name, followed by its number in the job
/// if another has that name too.
Words processor_names(const std::vector<wire::Welcome>& facts);

} // namespace barempi::host
