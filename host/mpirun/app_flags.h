// The flags that can be for one of the programs between colons, or for the whole job: what is given
// once is the job's, and programs that give different values each get their own.
#pragma once

#include "host/mpirun/launch/job_spec.h"

#include <map>

namespace barempi::host {

/// Environment variables by name. One has no value if `-x NAME` did not find it.
using Variables = std::map<std::string, std::optional<std::string>>;

/// The flags of this kind that stand before one program.
struct AppFlags {
    Variables variables;
    Words hostfiles;
    Words host_lists;
};

/// Sets each app's environment. An app that does not give a variable gets it from `global`, or else
/// from the other apps if they agree, or else from `inherited`.
void assign_variables(std::vector<AppContext>& apps, const std::vector<AppFlags>& flags,
                      const Variables& global, const Variables& inherited);
/// Sets the hosts of the apps that name their own, and returns the job's. Throws a Problem.
std::vector<Host> assign_hosts(std::vector<AppContext>& apps, const std::vector<AppFlags>& flags);

} // namespace barempi::host
