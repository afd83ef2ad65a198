// What --profile and --trace make of the ranks' recordings once the job is over, and --flame of the
// nodes' samples.
#pragma once

#include "host/common/problem.h"
#include "host/mpirun/profile/recordings.h"
#include "host/mpirun/profile/stack_profile.h"

#include <optional>

namespace barempi::host {

class Profiler {
  public:
    /// Throws a Problem if a file cannot be written, so that no job runs in vain.
    Profiler(bool profile, std::optional<std::string> trace_file,
             std::optional<std::string> flame_file);

    /// Writes the files, and returns the lines to show.
    Words conclude(const Recordings& recordings);

    StackProfile stacks;

  private:
    Words conclude_calls(const Recordings& recordings);

    bool profile_;
    std::optional<std::string> trace_;
    std::optional<std::string> flame_;
};

} // namespace barempi::host
