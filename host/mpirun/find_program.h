// From the name of a program to the file that it means.
#pragma once

#include "host/mpirun/request.h"

namespace barempi::host {

/// A name with a slash is a file. A bare one is a program of the node's image, or else a file in
/// the working directory or on the PATH. With `nodes_may_have_more` programs than the stock ones,
/// a Problem with such a file is kept in the part until they have said; otherwise it is thrown.
void find_program(Part& part, bool nodes_may_have_more);

} // namespace barempi::host
