// Puts together each rank's recording from the requests in which the rank sends it.
#pragma once

#include "host/mpirun/launch/exec_plan.h"
#include "host/mpirun/profile/recordings.h"
#include "libformats/launcher.h"

namespace barempi::host {

class RecordingCollector {
  public:
    /// Takes a batch of a rank's events, or the summary that completes its recording. It ignores
    /// other requests.
    void take(uint32_t process, uint16_t node, const formats::launcher::Call& request);
    /// Hands over the complete recordings, once the job is over.
    Recordings finish(const ExecPlan& plan);

  private:
    Recordings recordings_;
    /// The events of the processes whose summary has yet to come.
    std::map<uint32_t, std::vector<formats::launcher::Event>> events_;
};

} // namespace barempi::host
