// The machines that QEMU emulates for us.
#pragma once

#include "host/common/board.h"
#include "host/common/flags.h"
#include "libbase/udp_address.h"
#include "libsys/abi.h"

namespace barempi::host {

/// What the user says about the nodes to start. 0 and "" leave the choice to us.
struct MachineOptions {
    unsigned nodes = 0;
    unsigned cores = 0;
    uint64_t memory = 0;
    std::string accelerator;

    void add_flags(Flags& flags);
    bool is_default() const {
        return nodes == 0 && cores == 0 && memory == 0 && accelerator.empty();
    }

    /// Returns these options with every open choice made. A node gets no more cores than it has use
    /// for, or than its share of the host's. Throws a Problem if the board cannot be as the user
    /// says.
    MachineOptions settled(const Board& board = Board::like_host(),
                           unsigned useful_cores = sys::max_cores) const;
    /// These options, cut down to what the board has.
    MachineOptions within(const Board& board) const;
    bool is_emulated() const { return !accelerator.starts_with("kvm"); }
    /// Whether the nodes' cores, plus `other_threads` for each node, outnumber the host's
    /// processors.
    bool is_crowded(unsigned other_threads = 0) const;
};

struct QemuNode {
    const Board& board;
    const MachineOptions& machine; ///< It comes from `MachineOptions::settled`.
    std::string name;
    std::string kernel, archive; ///< Paths.
    UdpAddress listen;

    /// Returns QEMU's command line. The node's console goes to its standard output.
    Words command() const;
};

} // namespace barempi::host
