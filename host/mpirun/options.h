// mpirun's command line.
#pragma once

#include "host/common/hostfile.h"
#include "host/common/local_node.h"
#include "host/mpirun/request.h"

namespace barempi::host {

struct Options {
    JobRequest job; ///< Without nodes or owner, and with programs not yet looked for.
    std::vector<Host> hosts;
    MachineOptions machine;
    std::string key_file;
    Words shares; ///< The folders that ranks may reach, their working directories included.
    bool tag_output = false;
    bool profile = false;
    std::optional<std::string> trace_file;
    Nanoseconds timeout = 0;
    Words notices; ///< Of the flags that will not do what they say.
};

/// Returns nothing if it has printed the help or the version.
std::optional<Options> parse_options(const Words& words);

} // namespace barempi::host
