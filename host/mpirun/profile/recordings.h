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
    bool is_cut_short = false; ///< The rank has not reached MPI_Finalize.
    std::vector<std::string> open_calls{};
};

struct Recordings {
    std::map<uint32_t, Recording> ranks; ///< By process.
    std::vector<std::string> names;      ///< The name of every process of the job.

    std::string name_of(uint32_t process) const {
        return process < names.size() ? names[process] : "an unknown rank";
    }
};

} // namespace barempi::host
