// Who has made a request of one of mpirun's services, and so where the reply goes.
#pragma once

#include "libformats/launcher.h"

namespace barempi::host {

/// A thread of a rank that waits for mpirun's reply.
struct Requester {
    uint32_t process;
    uint32_t caller;
};

/// The replies that a request makes due. They may go to earlier requesters too.
using Replies = std::vector<std::pair<Requester, formats::launcher::Outcome>>;

} // namespace barempi::host
