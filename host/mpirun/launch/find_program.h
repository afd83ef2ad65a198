// From the name of a program to the file that it means.
#pragma once

#include "host/mpirun/launch/job_spec.h"

namespace barempi::host {

/// A name with a slash is a file. A bare one is a program of the node's image, or else a file in
/// the working directory or on the PATH. Throws a Problem if there is no usable file. But if
/// `nodes_may_have_more` programs than the stock ones, a bare name's Problem is kept in the app
/// until the nodes have listed theirs.
void find_program(AppContext& app, bool nodes_may_have_more);

} // namespace barempi::host
