// What --profile and --trace make of the ranks' recordings, once the job is over.
#pragma once

#include "host/mpirun/options.h"
#include "host/mpirun/recordings.h"

namespace barempi::host {

class Insight {
  public:
    /// Throws a Problem if the trace cannot be written, so that no job runs in vain.
    explicit Insight(const Options& options);

    /// Writes the trace, and returns the lines to show.
    Words conclude(const Recordings& recordings);

  private:
    bool profile_;
    std::optional<std::string> trace_;
};

} // namespace barempi::host
