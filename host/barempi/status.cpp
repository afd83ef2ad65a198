// barempi status and barempi log: what the nodes say of themselves.
#include "host/barempi/commands.h"
#include "host/barempi/survey.h"
#include "host/common/flags.h"
#include "host/common/hostfile.h"
#include "host/common/key_file.h"
#include "host/common/values.h"
#include "libbase/printable.h"

#include <nlohmann/json.hpp>
#include <sstream>

namespace barempi::host {
namespace {

using Answers = std::vector<Survey::Answer>;

void print_json(const Answers& answers) {
    auto nodes = nlohmann::ordered_json::array();
    for (const Survey::Answer& answer : answers) {
        auto& node = nodes.emplace_back();
        node["host"] = answer.node.target().name;
        node["address"] = to_string(answer.node.target().address);
        if (!answer.facts) {
            node["error"] = answer.trouble;
            continue;
        }
        const wire::Welcome& facts = *answer.facts;
        node["name"] = facts.name;
        node["board"] = facts.board;
        node["version"] = facts.release;
        node["cores"] = facts.cores;
        node["total_memory"] = facts.total_memory;
        node["free_memory"] = facts.free_memory;
        node["cache_memory"] = facts.cache_memory;
        node["programs"] = facts.programs;
        node["job"] = nullptr;
        if (!facts.owner.description.empty()) {
            node["job"] = facts.owner.description;
        }
    }
    fmt::print("{}\n", nodes.dump(2, ' ', false, nlohmann::json::error_handler_t::replace));
}

void print_table(const Answers& answers) {
    std::vector<Words> rows{{"HOST", "NAME", "BOARD", "VERSION", "CORES", "FREE", "CACHE", "JOB"}};
    for (const Survey::Answer& answer : answers) {
        if (const auto& facts = answer.facts) {
            rows.push_back({answer.node.target().name, facts->name, facts->board, facts->release,
                            std::to_string(facts->cores), size_text(facts->free_memory),
                            size_text(facts->cache_memory),
                            facts->owner.description.empty() ? "-" : facts->owner.description});
        }
    }
    std::vector<size_t> widths(rows[0].size());
    for (const Words& row : rows) {
        std::ranges::transform(row, widths, widths.begin(), [](auto& cell, size_t width) {
            return std::max(cell.size(), width);
        });
    }
    for (const Words& row : rows.size() > 1 ? rows : std::vector<Words>{}) {
        for (size_t column = 0; column + 1 < row.size(); column++) {
            fmt::print("{:{}}  ", row[column], widths[column]);
        }
        fmt::print("{}\n", row.back());
    }
}

/// The flags that name some nodes.
class Choice {
  public:
    explicit Choice(Flags& flags) {
        flags.add("-f,--hostfile", "FILE", "The nodes, one on each line",
                  [this](auto& text) { hostfiles_.push_back(text); });
        flags.add("-H,--host", "A,B", "The nodes, between commas",
                  [this](auto& text) { lists_.push_back(text); });
        flags.add("--key", "FILE", "Their key (~/.config/barempi/key)",
                  [this](auto& text) { key_file_ = text; });
    }

    std::vector<NodeTarget> targets() const {
        const std::vector<Host> hosts =
            pick_hosts(read_hostfiles(hostfiles_), read_host_lists(lists_));
        if (hosts.empty()) {
            throw Problem(status::usage, "name the nodes with --hostfile FILE");
        }
        const wire::Key key = load_key(key_file_);
        std::vector<NodeTarget> targets;
        std::ranges::transform(hosts, std::back_inserter(targets), [&](const Host& host) {
            return NodeTarget{host.name, host.address, key};
        });
        return targets;
    }

  private:
    Words hostfiles_;
    Words lists_;
    std::string key_file_;
};

/// Returns the exit status.
int name_the_silent(const Answers& answers, Survey::Depth depth) {
    std::fflush(stdout);
    int result = 0;
    for (const Survey::Answer& answer : answers) {
        if (!answer.facts || (depth == Survey::Depth::log && !answer.trouble.empty())) {
            fmt::print(stderr, "barempi: {} {}\n", answer.node.target().name, answer.trouble);
            result = status::failed;
        }
    }
    return result;
}

} // namespace

int status_command(const Words& words) {
    bool json = false;
    Flags flags("barempi status", "--hostfile FILE [FLAGS]",
                "Shows each node's name, board, version, cores, free memory and job.");
    Choice choice(flags);
    flags.add("--json", "Print a JSON array, with sizes in bytes", json);
    if (!flags.parse_all(words)) {
        return 0;
    }
    const Answers answers = Survey::take(choice.targets());
    json ? print_json(answers) : print_table(answers);
    return name_the_silent(answers, Survey::Depth::facts);
}

int log_command(const Words& words) {
    Flags flags("barempi log", "--hostfile FILE [FLAGS]",
                "Prints each node's recent log. Times are seconds since its boot.");
    Choice choice(flags);
    if (!flags.parse_all(words)) {
        return 0;
    }
    const Answers answers = Survey::take(choice.targets(), Survey::Depth::log);
    for (const Survey::Answer& answer : answers) {
        std::istringstream log(answer.log);
        for (std::string line; answer.facts && std::getline(log, line);) {
            fmt::print("{}: {}\n", answer.facts->name, printable(line));
        }
    }
    return name_the_silent(answers, Survey::Depth::log);
}

} // namespace barempi::host
