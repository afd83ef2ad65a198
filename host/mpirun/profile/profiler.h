// What --profile and --trace make of the ranks' recordings, once the job is over.
#pragma once

#include "host/common/problem.h"
#include "host/mpirun/profile/recordings.h"

#include <optional>

namespace barempi::host {

class Profiler {
  public:
    /// Throws a Problem if the trace cannot be written, so that no job runs in vain.
    Profiler(bool profile, std::optional<std::string> trace_file);

    /// Writes the trace, and returns the lines to show.
    Words conclude(const Recordings& recordings);

  private:
    bool profile_;
    std::optional<std::string> trace_;
};

} // namespace barempi::host
