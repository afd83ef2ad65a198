// What mpirun and `barempi slurm-node` know of Slurm: its variables, and their talk through srun.
//
// mpirun writes the key to every task's standard input, and closes that to end them. Each task
// writes "ready NAME ADDRESS PORT" once its node has started, "signal NUMBER" for one that Slurm
// sends it, and "lost WHY" if the node stops.
#pragma once

#include "host/common/values.h"

#include <cstdlib>
#include <optional>

namespace barempi::host::slurm {

constexpr std::string_view ready = "ready";
constexpr std::string_view lost = "lost";
constexpr std::string_view signal = "signal";

inline std::optional<std::string> variable(const std::string& name, const char* prefix = "SLURM_") {
    const char* value = std::getenv((prefix + name).c_str());
    return value && *value != '\0' ? std::optional<std::string>(value) : std::nullopt;
}

} // namespace barempi::host::slurm
