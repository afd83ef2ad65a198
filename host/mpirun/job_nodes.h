// Gets the nodes for a job: those that the user named, and those that have to be started.
#pragma once

#include "host/mpirun/options.h"
#include "host/mpirun/slurm_step.h"

#include <list>

namespace barempi::host {

struct JobNodes {
    JobNodes(const Options& options, const posix::Descriptor& signals);

    /// The private ones come first, in the order of `started`, and then those of `slurm`.
    std::vector<JobNode> nodes;
    std::list<LocalNode> started;
    std::optional<SlurmStep> slurm;
    bool is_emulated = false;
    /// Where mpirun listens: on loopback alone unless a node is elsewhere.
    uint32_t own_ip = posix::loopback;

  private:
    void start_native(const Options& options, bool is_whole_job);
    void start_on_slurm(const Options& options, bool is_native, const posix::Descriptor& signals);
    void start_board(const Options& options, const Board& board, bool is_only_board);
    void adopt(const LocalNode& node, const wire::Key& key, bool is_native);
};

} // namespace barempi::host
