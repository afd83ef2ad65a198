// A job as the user asks for it, before any node has answered.
#pragma once

#include "host/common/hostfile.h"
#include "host/common/node_link.h"
#include "host/common/problem.h"
#include "host/common/program_file.h"
#include "host/common/values.h"

#include <algorithm>
#include <filesystem>
#include <memory>

namespace barempi::host {

/// One of the programs between colons.
struct Part {
    Words command; ///< The program as it was named, and its arguments.
    std::optional<unsigned> ranks{};
    bool is_native = false;
    std::string directory{};
    Words environment{}; ///< NAME=VALUE
    /// If there are any, it runs on these nodes only, and has the slots that they name to itself.
    std::vector<Host> hosts{};
    std::string search_path{}, host{}; ///< From the info of a spawn.

    // What `find_program` makes of the name. A bare name is first sought in each node's image.
    std::string host_path{};
    std::filesystem::file_time_type modified{};
    std::shared_ptr<const PackedProgram> packed{};
    std::optional<Problem> problem{}; ///< Why there is nothing to upload.

    const std::string& name() const { return command[0]; }
    bool has_bare_name() const { return name().find('/') == std::string::npos; }
};

inline void check_argument_size(const std::vector<Part>& parts) {
    size_t size = 0;
    for (const Part& part : parts) {
        for (const Words* words : {&part.command, &part.environment}) {
            for (const std::string& word : *words) {
                size += word.size() + 1;
            }
        }
    }
    if (size > wire::max_argument_bytes) {
        throw Problem(status::usage,
                      "arguments and environment come to {}, and the limit is 256 KiB",
                      size_text(size));
    }
}

struct JobNode {
    NodeTarget target;
    bool is_native = false;
    bool is_private = false; ///< It was started for this job, and ends with it.
};

struct JobRequest {
    std::vector<Part> parts;
    std::vector<JobNode> nodes;
    std::optional<unsigned> ranks_per_node;
    unsigned cores_per_rank = 0;
    uint64_t stack_size = 8 * mib;
    Nanoseconds link_timeout = 60 * second;
    bool skips_deadlock_check = false;
    bool force = false;
    bool verbose = false;
    wire::Owner owner;

    /// What the programs to upload are built for, in the order of their first mention.
    std::vector<uint16_t> machines() const {
        std::vector<uint16_t> found;
        for (const Part& part : parts) {
            if (part.packed && std::ranges::count(found, part.packed->machine) == 0) {
                found.push_back(part.packed->machine);
            }
        }
        return found;
    }
};

} // namespace barempi::host
