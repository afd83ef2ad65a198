// How a rank, the proxy and mpirun name a process, its world and its phase. Programs are linked
// against this: raise channel::layout_version with any change to it.
#pragma once

#include <cstdint>

namespace barempi::formats {

/// Names a process throughout a job. For a rank that mpirun started, it is its rank in the world.
enum class ProcessId : uint32_t { launcher = UINT32_MAX - 1, none = UINT32_MAX };

constexpr unsigned most_ranks_per_node = 128;
constexpr unsigned most_nodes = 256;
constexpr unsigned most_ranks_per_world = most_nodes * most_ranks_per_node;

enum class Phase : uint32_t { before_init, initialized, finalized, aborted };

/// A process's MPI_COMM_WORLD. Its ranks have consecutive ids, from `first` on.
struct World {
    ProcessId first{};
    ProcessId parent = ProcessId::none; ///< The root of the spawn that made this world.
    uint32_t tag = 0;                   ///< The tag of its first messages to `parent`.
    uint32_t program = 0;               ///< Which of the world's programs this process runs.
    uint32_t universe_size = 1;
};

} // namespace barempi::formats
