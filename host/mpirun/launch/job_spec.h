// A job as the user asks for it, before any node has answered.
#pragma once

#include "host/common/hostfile.h"
#include "host/common/node_link.h"
#include "host/common/problem.h"
#include "host/common/program_file.h"
#include "host/common/values.h"
#include "host/mpirun/launch/mapping_policy.h"
#include "host/mpirun/launch/rankfile.h"

#include <algorithm>
#include <filesystem>
#include <memory>

namespace barempi::host {

/// One program with its arguments and ranks: a part of the command line between colons, or one
/// command of a spawn. MPI_APPNUM numbers these.
struct AppContext {
    Words command; ///< The program as it was named, and its arguments.
    std::optional<unsigned> ranks{};
    bool is_native = false;
    std::string directory{};
    Words environment{}; ///< Each entry is NAME=VALUE.
    /// It also gets the rest of mpirun's variables, which on a node are `JobSpec::environment`.
    bool inherits_environment = true;
    /// The nodes that this app names for itself, if any. It runs only there, and shares the slots
    /// that it names with no other app.
    std::vector<Host> hosts{};
    std::string search_path{}, host{}; ///< The "path" and "host" keys of a spawn's info.

    // `find_program` sets these from the name. A program in a node's image goes before a file of
    // the same bare name.
    std::string host_path{};
    std::string rank_path{}; ///< The same file as its ranks name it, without links.
    std::filesystem::file_time_type modified{};
    std::shared_ptr<const PackedProgram> packed{};
    Words basic_libraries{};          ///< A private node boots with these files in its cache.
    std::optional<Problem> problem{}; ///< Why there is nothing to upload.

    const std::string& name() const { return command[0]; }
    bool has_bare_name() const { return name().find('/') == std::string::npos; }

    std::optional<std::string> variable(const std::string& name) const {
        const auto found = std::ranges::find_if(
            environment, [&](const std::string& entry) { return entry.starts_with(name + '='); });
        return found == environment.end() ? std::nullopt
                                          : std::optional(found->substr(name.size() + 1));
    }

    /// Returns what a path means in the ranks' working directory.
    std::string absolute(const std::string& path) const {
        return (directory.empty() ? std::filesystem::current_path()
                                  : std::filesystem::absolute(directory)) /
               path;
    }
};

/// Splits a list such as PATH. An empty entry stays, and means the working directory.
inline Words split_path_list(const std::string& list) {
    Words entries;
    for (size_t at = 0, end = 0; !list.empty() && at <= list.size(); at = end + 1) {
        end = std::min(list.find(':', at), list.size());
        entries.push_back(list.substr(at, end - at));
    }
    return entries;
}

inline void check_argument_size(const std::vector<AppContext>& apps) {
    size_t size = 0;
    for (const AppContext& app : apps) {
        for (const Words* words : {&app.command, &app.environment}) {
            for (const std::string& word : *words) {
                size += word.size() + 1;
            }
        }
    }
    if (size > wire::max_argument_bytes) {
        throw Problem(status::usage,
                      "arguments and named variables come to {}, and the limit is 256 KiB",
                      size_text(size));
    }
}

struct JobNode {
    NodeTarget target;
    bool is_native = false;
    bool is_private = false; ///< It was started for this job, and ends with it.
    bool is_busy = false;    ///< Another job had it when this one started.

    bool has_room(unsigned ranks) const {
        return ranks <=
               std::min<unsigned>(target.max_slots.value_or(ranks), formats::most_ranks_per_node);
    }
};

struct JobSpec {
    std::vector<AppContext> apps;
    std::vector<JobNode> nodes;
    Words environment; ///< Those of mpirun's variables that ranks on nodes can inherit.
    MappingPolicy policy;
    std::vector<RankfileLine> rankfile; ///< If it has lines, it takes the place of the policy.
    formats::ProcessId input_rank{0};   ///< Which rank gets standard input, if any.
    uint64_t stack_size = 8 * mib;
    Nanoseconds link_timeout = 60 * second;
    Nanoseconds grace = 5 * second;
    bool overcommits = false;
    formats::ProcessId debugged = formats::ProcessId::none; ///< It halts at its start.
    bool halts_crashes = false;
    bool samples = false;
    bool holds_end = false; ///< The nodes keep its ranks until `Coordinator::release`.
    bool skips_deadlock_check = false;
    bool force = false;
    bool waits = false; ///< It queues for busy nodes.
    bool verbose = false;
    bool is_quiet = false;
    bool shows_map = false;
    bool shows_bindings = false;
    wire::Owner owner;

    /// Returns the ELF machines that the programs to upload are built for, in the order of their
    /// first mention.
    std::vector<uint16_t> machines() const {
        std::vector<uint16_t> found;
        for (const AppContext& app : apps) {
            if (app.packed && std::ranges::count(found, app.packed->machine) == 0) {
                found.push_back(app.packed->machine);
            }
        }
        return found;
    }
};

} // namespace barempi::host
