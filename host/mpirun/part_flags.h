// The flags that can be for one of the programs between colons, or for the whole job: what is given
// once is the job's, and programs that give different values each get their own.
#pragma once

#include "host/mpirun/request.h"

#include <map>

namespace barempi::host {

/// By name. A variable without a value is one that `-x NAME` did not find.
using Variables = std::map<std::string, std::optional<std::string>>;

/// What stands before one program.
struct PartFlags {
    Variables variables;
    Words hostfiles;
    Words host_lists;
};

/// Sets each part's environment. A part that does not give a variable gets it from `global`, or
/// else from the other parts if they agree, or else from `inherited`.
void assign_variables(std::vector<Part>& parts, const std::vector<PartFlags>& flags,
                      const Variables& global, const Variables& inherited);
/// Sets the hosts of the parts that have their own, and returns the job's. Throws a Problem.
std::vector<Host> assign_hosts(std::vector<Part>& parts, const std::vector<PartFlags>& flags);

} // namespace barempi::host
