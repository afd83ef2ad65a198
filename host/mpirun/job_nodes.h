// Gets the nodes for a job: those that the user named, and those that have to be started.
#pragma once

#include "host/mpirun/options.h"

#include <list>

namespace barempi::host {

struct JobNodes {
    explicit JobNodes(const Options& options);

    /// The private ones come first, in the order of `started`.
    std::vector<JobNode> nodes;
    std::list<LocalNode> started;
    bool is_emulated = false;
    /// Where mpirun listens: on loopback alone unless a node is elsewhere.
    uint32_t own_ip = posix::loopback;

  private:
    void start_native(const Options& options, bool is_whole_job);
    void start_qemu(const Options& options);
    void start_board(const Options& options, const Board& board, bool is_only_board);
    void adopt(const LocalNode& node, const wire::Key& key, bool is_native);
};

} // namespace barempi::host
