// Maps ranks to nodes. Binding them to cores is left to each node's proxy, or to a rankfile.
#pragma once

#include "host/mpirun/launch/job_spec.h"

namespace barempi::host {

/// `facts` has an entry for each node. Native apps go to native nodes, and the others to the rest.
/// Throws a Problem if a node would get more ranks than it can run.
///
/// If that would put ranks on a busy node, the same ranks go to the others instead. There are no
/// runs if those lack the slots, or if the job would be spread less widely than it has asked.
std::vector<wire::RankRun> map_ranks(const JobSpec& job, const std::vector<wire::Welcome>& facts);

/// What MPI_Get_processor_name gives on each node: its own name, followed by its number in the job
/// if another has that name too.
Words processor_names(const std::vector<wire::Welcome>& facts);

} // namespace barempi::host
