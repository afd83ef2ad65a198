// Where a job's ranks are: on which node, and on which cores of this one.
#pragma once

#include "libcore/core_client.h"
#include "libwire/messages.h"

namespace barempi::proxy {

class Placement {
  public:
    struct LocalRank {
        uint32_t rank;
        uint16_t program;
        channel::Cores cores;
    };

    /// Checks the request against the limits and against itself. Throws JobFailure.
    Placement(const wire::Exec& exec, const core::Resources& node);

    uint32_t process_count() const { return runs_.back().end; }
    /// `rank` must be below `process_count()`.
    uint16_t node_of(uint32_t rank) const;
    /// Returns this node's ranks in the world that the request starts.
    const std::vector<LocalRank>& local() const { return local_; }

  private:
    struct Run {
        uint32_t end;
        uint16_t node;
    };

    void adopt_bindings(const std::vector<wire::CoreRange>& bindings, uint32_t core_count);
    void assign_cores(uint32_t cores_per_rank, const core::Resources& node);

    std::vector<Run> runs_;
    std::vector<LocalRank> local_;
};

} // namespace barempi::proxy
