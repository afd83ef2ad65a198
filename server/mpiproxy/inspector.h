// Finds out what mpirun wants to know about a job's ranks on this node: whether they are all
// blocked, where each one is, and how one has ended.
#pragma once

#include "server/mpiproxy/local_ranks.h"

namespace barempi::proxy {

class Inspector {
  public:
    Inspector(Node& node, LocalRanks& ranks) : node_(node), ranks_(ranks) {}

    /// Answers mpirun's deadlock check. `job_is_idle` says that no world is being launched, and
    /// that other nodes have acknowledged all that this one has sent.
    wire::Quiescence check_quiescence(bool job_is_idle);

    /// Notes that mpirun has asked where each rank is.
    void add_inspection() { inspections_++; }
    bool is_inspecting() const { return inspections_ > 0; }
    /// Looks at one rank only, so that the links keep going. Returns that rank's view, or nothing
    /// if mpirun knows that it has ended, or `Inspected` after the last rank.
    std::optional<wire::ToHost> inspect_next();

    /// Describes the end of a rank, with the thread at fault if it has crashed or aborted.
    wire::RankEnded report_ending(const Rank& rank) const;

  private:
    Node& node_;
    LocalRanks& ranks_;
    unsigned inspections_ = 0; // How many mpirun has asked for, and not yet got in full.
    uint32_t next_rank_ = 0;
};

} // namespace barempi::proxy
