// What a dynamic program needs on a node beyond its own file: variables, libraries, and the folders
// of its Python environment.
#pragma once

#include "host/mpirun/launch/job_spec.h"
#include "host/mpirun/launch/software.h"

namespace barempi::host {

/// Takes a program that has been found and packed. Throws a Problem if it could not start.
void prepare_dynamic_program(AppContext& app, Software& software);

/// Lets ranks read what they may start: the folders of PATH, and the programs among the app's
/// arguments, as in `env A=1 prog`, with their libraries.
void add_programs_to_start(const AppContext& app, Software& software);

} // namespace barempi::host
