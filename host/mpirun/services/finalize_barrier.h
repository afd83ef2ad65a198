// Holds the ranks that linger in MPI_Finalize until every other rank lingers too or has ended.
// From then on, no message can reach them.
#pragma once

#include "host/mpirun/launch/exec_plan.h"
#include "host/mpirun/services/requester.h"

#include <map>

namespace barempi::host {

class FinalizeBarrier {
  public:
    void enter(Requester requester) { waiting_[requester.process] = requester; }
    /// Returns a reply for each waiting rank if all running ranks wait, and otherwise none.
    Replies release(const ExecPlan& plan);

  private:
    std::map<uint32_t, Requester> waiting_; // By process.
};

} // namespace barempi::host
