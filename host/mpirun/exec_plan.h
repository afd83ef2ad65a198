// The Exec request for each node, once all of them have said what they are.
#pragma once

#include "host/mpirun/request.h"

namespace barempi::host {

class ExecPlan {
  public:
    /// `facts` has an entry for each node. Throws a Problem if a node cannot run its program.
    ExecPlan(const JobRequest& job, const std::vector<wire::Welcome>& facts);

    wire::JobIdentity identity() const { return common_.job(); }
    unsigned world_size() const { return world_size_; }
    /// Null for a node that gets no rank.
    std::optional<wire::Exec> exec_for(uint16_t node) const;

  private:
    wire::Exec common_;
    std::vector<std::vector<wire::Program>> programs_; // By node, then by part.
    unsigned world_size_ = 0;
};

} // namespace barempi::host
