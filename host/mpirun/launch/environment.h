// Which of mpirun's own variables reach the ranks.
#pragma once

#include "host/mpirun/launch/job_spec.h"

namespace barempi::host {

/// Returns all of them, but for those that are true only on this host and would mislead a rank on a
/// node. `shares` are the folders that ranks may change.
Words environment_for_nodes(const Words& shares);

/// Gives an app, even one that does not inherit the environment, the variables that say where its
/// parts are, how it reads text and how many threads it starts.
void inherit_software_variables(AppContext& app);

/// Adds NAME=VALUE, unless the app has a variable of that name.
void offer_variable(AppContext& app, const std::string& entry);

} // namespace barempi::host
