// The flags that can be for one of the programs between colons, or for the whole job: what is given
// once is the job's, and programs that give different values each get their own.
#pragma once

#include "host/mpirun/launch/job_spec.h"

#include <map>

namespace barempi::host {

/// Environment variables by name. One has no value if `-x NAME` did not find it.
using Variables = std::map<std::string, std::optional<std::string>>;

/// Which of mpirun's own variables ranks get.
struct Inheritance {
    bool is_whole = true;
    Variables listed{}; ///< If it is not, they get these, and the few that all ranks get.
};

/// The flags of this kind that stand before one program.
struct AppFlags {
    Variables variables;
    Variables private_variables; ///< Those of -env, which no other program gets.
    std::optional<Inheritance> inheritance;
    Words hostfiles;
    Words host_lists;
};

/// Gives the programs of an app file what the command line says, where their lines do not.
void apply_defaults(std::vector<AppFlags>& flags, const AppFlags& defaults);
/// Takes NAME=VALUE, or NAME alone, which passes mpirun's own value if it has one.
void pass_variable(const std::string& text, Variables& variables);
/// Sets each app's environment. An app that does not give a variable gets it from `global`, or else
/// from the other apps if they agree, or else from mpirun. `inheritance` is for the apps that have
/// none of their own.
void assign_variables(std::vector<AppContext>& apps, const std::vector<AppFlags>& flags,
                      const Variables& global, const Inheritance& inheritance);
/// Sets the hosts of the apps that name their own, and returns the job's. Throws a Problem.
std::vector<Host> assign_hosts(std::vector<AppContext>& apps, const std::vector<AppFlags>& flags);

} // namespace barempi::host
