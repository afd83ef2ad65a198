// What the ranks have handed in for --profile and --trace. A rank may have scribbled over it.
#pragma once

#include "libwire/recording.h"

#include <map>

namespace barempi::host {

struct Recording {
    uint16_t node = 0;
    wire::launcher::Summary summary{};
    std::vector<wire::launcher::Event> events{};
};

struct Recordings {
    std::map<uint32_t, Recording> ranks; ///< By process: those that have finalized.
    std::vector<std::string> names;      ///< Of all processes.

    std::string name_of(uint32_t process) const {
        return process < names.size() ? names[process] : "an unknown rank";
    }
};

} // namespace barempi::host
