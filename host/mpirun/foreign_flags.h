// The flags of Open MPI's and MPICH's launchers that have no counterpart here. Those that change
// neither where ranks run nor what they do are accepted, and the others are refused with the cause.
#pragma once

#include "host/common/flags.h"

namespace barempi::host {

/// `implied` gets the flags that an `--mca` stands for, which the caller must then parse. `notices`
/// gets a line for each other accepted value that would have changed the job elsewhere.
void add_foreign_flags(Flags& flags, Words& implied, Words& notices);

} // namespace barempi::host
