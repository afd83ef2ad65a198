// Who this process is within its job. It is fixed before the program starts.
#pragma once

#include "libformats/process.h"

#include <span>
#include <string_view>

namespace barempi::mpi {

using formats::ProcessId;

struct ProcessInfo {
    ProcessId id{};
    uint32_t world_size = 1;
    formats::World world{};
    uint32_t node = 0;
    std::span<const uint8_t> node_of_rank{}; ///< For each rank of its world.
    std::string_view node_name{};
    bool is_classic = false; ///< Its rank 0 is a FreeNOS host program.
    bool is_alone = false;   ///< No mpirun has started it.

    ProcessId id_of_world_rank(uint32_t rank) const {
        return ProcessId{static_cast<uint32_t>(world.first) + rank};
    }
    /// Not below `world_size` for a process of another world.
    uint32_t world_rank_of(ProcessId process) const {
        return static_cast<uint32_t>(process) - static_cast<uint32_t>(world.first);
    }
};

} // namespace barempi::mpi
