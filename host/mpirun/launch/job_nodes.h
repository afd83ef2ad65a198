// Gets the nodes for a job: those that the user named, and those that have to be started.
#pragma once

#include "host/common/local_node.h"
#include "host/mpirun/launch/job_spec.h"
#include "host/mpirun/launch/slurm_step.h"

#include <list>

namespace barempi::host {

/// What the command line says about nodes.
struct NodeOptions {
    std::vector<Host> hosts; ///< Standing nodes. If there are none, mpirun starts its own.
    MachineOptions machine;
    const Board* board = nullptr; ///< For the programs that are built for its processor.
    std::string key_file;
    bool joins_outputs = false; ///< A native rank's output and errors share a pipe.
};

struct JobNodes {
    JobNodes(const JobSpec& job, const NodeOptions& options, const posix::Descriptor& signals);

    /// The nodes that mpirun has started here come first, in the order of `started`. Those of
    /// `slurm` or of the hostfile follow.
    std::vector<JobNode> nodes;
    std::list<LocalNode> started;
    std::optional<SlurmStep> slurm;
    bool is_emulated = false;
    /// Where mpirun listens: on loopback alone unless a node is elsewhere.
    uint32_t own_ip = posix::loopback;

  private:
    void start_native(const JobSpec& job, const NodeOptions& options, bool is_whole_job);
    void start_on_slurm(const JobSpec& job, const NodeOptions& options, bool is_native,
                        const posix::Descriptor& signals);
    void start_board(const JobSpec& job, const NodeOptions& options, const Board& board,
                     bool is_only_board);
    void adopt(const LocalNode& node, const wire::Key& key, bool is_native);
};

} // namespace barempi::host
