// From the name of a program to the file that it means.
#pragma once

#include "host/mpirun/launch/job_spec.h"
#include "host/mpirun/launch/software.h"

namespace barempi::host {

/// A name with a slash is a file. A bare one is a program of the node's image, or else a file in
/// the working directory or on the PATH. Throws a Problem if there is no usable file. But if
/// `nodes_may_have_more` programs than the stock ones, a bare name's Problem is kept in the app
/// until the nodes have listed theirs.
/// What a dynamic program needs of the host is added to `software`.
void find_program(AppContext& app, Software& software, bool nodes_may_have_more);

} // namespace barempi::host
