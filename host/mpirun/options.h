// mpirun's command line.
#pragma once

#include "host/mpirun/debug/debug_options.h"
#include "host/mpirun/launch/job_nodes.h"
#include "host/mpirun/terminal/output_options.h"

namespace barempi::host {

struct Timeout {
    Nanoseconds length = 0;           ///< 0 is none.
    const char* source = "--timeout"; ///< The flag or the variable that has set it.
};

struct Options {
    /// Its nodes and its owner are not set yet, and its programs have not been looked for.
    JobSpec job;
    NodeOptions nodes;
    std::string root; ///< The folder of --root, without links.
    Words shares;     ///< The folders that ranks may reach, their working directories included.
    OutputOptions output;
    bool profile = false;
    std::optional<std::string> trace_file;
    std::optional<std::string> flame_file;
    DebugOptions debug;
    Timeout timeout;
    Words notices; ///< Warnings about flags that will have no effect, or are overridden.
};

/// Returns nothing if it has printed the help or the version.
std::optional<Options> parse_options(const Words& words);

} // namespace barempi::host
