// barempi status and barempi log: what the nodes say of themselves.
#include "host/barempi/commands.h"
#include "host/barempi/node_choice.h"
#include "host/barempi/survey.h"
#include "host/barempi/table.h"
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
        node["whole_cores"] = facts.whole_cores;
        node["numa_nodes"] = facts.numa_nodes;
        node["card"] = facts.card;
        node["link_megabits"] =
            facts.megabits != 0 ? nlohmann::ordered_json(facts.megabits) : nullptr;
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

void print_facts(const Answers& answers) {
    std::vector<Words> rows{
        {"HOST", "NAME", "BOARD", "VERSION", "CORES", "FREE", "CACHE", "LINK", "JOB"}};
    for (const Survey::Answer& answer : answers) {
        if (const auto& facts = answer.facts) {
            rows.push_back({answer.node.target().name, facts->name, facts->board, facts->release,
                            std::to_string(facts->cores), size_text(facts->free_memory),
                            size_text(facts->cache_memory), link_text(*facts),
                            facts->owner.description.empty() ? "-" : facts->owner.description});
        }
    }
    print_table(rows);
}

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
                "Shows each node's name, board, version, cores, free memory, link and job.");
    NodeChoice choice(flags);
    flags.add("--json", "Print a JSON array, with sizes in bytes", json);
    if (!flags.parse_all(words)) {
        return 0;
    }
    const Answers answers = Survey::take(choice.targets());
    json ? print_json(answers) : print_facts(answers);
    return name_the_silent(answers, Survey::Depth::facts);
}

int log_command(const Words& words) {
    Flags flags("barempi log", "--hostfile FILE [FLAGS]",
                "Prints each node's recent log. Times are seconds since its boot.");
    NodeChoice choice(flags);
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
