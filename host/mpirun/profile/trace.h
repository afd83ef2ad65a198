// The file of --trace, in the JSON form of Chrome's Trace Event Format, which Perfetto opens.
#pragma once

#include "host/common/draft_file.h"
#include "host/mpirun/profile/recordings.h"

namespace barempi::host {

void write_trace(const Recordings& recordings, const DraftFile& file);

} // namespace barempi::host
