// With --native, a crashing rank holds still until the proxy has read its stack for a backtrace. On
// a node the kernel keeps the memory of a crashed process, and none of this is needed.
#pragma once

#include "libmpi/base/attachment.h"

namespace barempi::mpi {

/// Installs the signal handlers. Those of the program and of a sanitizer are left alone.
void hold_on_crash();
/// Holds the calling thread at once, for a rank that is about to abort.
void hold_for_backtrace(const Attachment& attachment);

} // namespace barempi::mpi
