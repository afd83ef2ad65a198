// What the ranks have sent for --profile and --trace. It comes from their memory, which a stray
// write may have damaged, so nothing in it is trusted.
#pragma once

#include "libformats/profile.h"

#include <map>

namespace barempi::host {

struct Recording {
    uint16_t node = 0;
    formats::launcher::Summary summary{};
    std::vector<formats::launcher::Event> events{};
};

struct Recordings {
    std::map<uint32_t, Recording> ranks; ///< By process. Only ranks that have finalized have one.
    std::vector<std::string> names;      ///< The name of every process of the job.

    std::string name_of(uint32_t process) const {
        return process < names.size() ? names[process] : "an unknown rank";
    }
};

} // namespace barempi::host
