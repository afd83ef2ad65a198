#include "host/mpirun/exec_plan.h"

#include "host/mpirun/layout.h"

#include <numeric>

namespace barempi::host {
namespace {

wire::Program describe(const Part& part, const JobNode& node, const wire::Welcome& facts) {
    using Source = wire::Program::Source;
    wire::Program program;
    program.arguments = part.command;
    program.environment = part.environment;
    if (part.is_native) {
        program.source = Source::host_file;
        program.path = part.host_path;
        program.directory = part.directory;
    } else if (std::ranges::find(facts.programs, part.name()) != facts.programs.end()) {
        program.source = Source::image;
        program.path = part.name();
    } else if (!part.packed) {
        throw Problem(*part.problem);
    } else if (part.packed->machine != facts.elf_machine) {
        throw Problem(status::not_runnable,
                      "{} is built for {}, but {} is {}; rebuild it with mpicc --board {}",
                      part.name(), machine_name(part.packed->machine), node.target.name,
                      machine_name(facts.elf_machine), facts.board);
    } else {
        program.hash = part.packed->hash;
        program.size = part.packed->size;
    }
    return program;
}

} // namespace

ExecPlan::ExecPlan(const JobRequest& job, const std::vector<wire::Welcome>& facts)
    : job_(job), facts_(facts), processor_names_(processor_names(facts)), load_(job.nodes.size()) {
    wire::World world{.universe_size = 0};
    for (size_t node = 0; node < job.nodes.size(); node++) {
        common_.nodes.push_back(job.nodes[node].target.address);
        world.universe_size += slots_of(node);
    }
    common_.owner = job.owner;
    common_.owner.job_id = wire::random_value<uint64_t>() | 1;
    common_.token = wire::random_value<uint64_t>();
    common_.cores_per_rank = job.cores_per_rank;
    common_.stack_size = job.stack_size;
    adopt(job.parts, lay_out(job, facts), world);
    common_.world.universe_size = std::max<uint32_t>(world.universe_size, processes_.size());
}

unsigned ExecPlan::slots_of(size_t node) const {
    return std::max(job_.nodes[node].target.slots.value_or(facts_[node].cores), 1U);
}

/// Failing that, a node that cannot run the program, so that the refusal says why.
uint16_t ExecPlan::emptiest_node(const Part& part, const std::vector<unsigned>& load,
                                 const std::vector<bool>& usable) const {
    std::optional<std::pair<bool, double>> best_cost;
    uint16_t best = 0;
    for (size_t node = 0; node < load.size(); node++) {
        const bool is_named = part.host.empty() || part.host == job_.nodes[node].target.name ||
                              part.host == facts_[node].name || part.host == processor_names_[node];
        const std::pair cost{part.packed && part.packed->machine != facts_[node].elf_machine,
                             (load[node] + 1.0) / slots_of(node)};
        if (usable[node] && is_named && job_.nodes[node].is_native == part.is_native &&
            load[node] < channel::max_slots && (!best_cost || cost < *best_cost)) {
            best_cost = cost;
            best = node;
        }
    }
    if (!best_cost) {
        throw Problem(status::failed, "no node of the job{} has room; each runs at most 128 ranks",
                      part.host.empty() ? "" : " named " + part.host);
    }
    return best;
}

void ExecPlan::add_world(std::vector<Part> parts, uint32_t parent, uint32_t tag,
                         const std::vector<bool>& usable) {
    std::vector<unsigned> load = load_;
    std::vector<wire::RankRun> runs;
    for (size_t part = 0; part < parts.size(); part++) {
        std::vector<unsigned> before = load;
        for (unsigned count = 0; count < parts[part].ranks; count++) {
            load[emptiest_node(parts[part], load, usable)]++;
        }
        for (size_t node = 0; node < load.size(); node++) {
            if (load[node] > before[node]) {
                runs.push_back({load[node] - before[node], static_cast<uint16_t>(node),
                                static_cast<uint16_t>(part)});
            }
        }
    }
    if (runs.empty() || parts.size() > UINT16_MAX) {
        throw Problem(status::usage,
                      "a spawn takes 1 to 65,535 commands, and at least one process");
    }
    check_argument_size(parts);
    const uint32_t universe_size =
        std::max(common_.world.universe_size, std::accumulate(load.begin(), load.end(), 0U));
    adopt(std::move(parts), runs,
          {channel::ProcessId{static_cast<uint32_t>(processes_.size())}, channel::ProcessId{parent},
           tag, 0, universe_size});
}

void ExecPlan::adopt(std::vector<Part> parts, const std::vector<wire::RankRun>& runs,
                     wire::World world) {
    std::vector<std::vector<wire::Program>> programs(job_.nodes.size());
    for (const wire::RankRun& run : runs) {
        programs[run.node].resize(parts.size());
        wire::Program& program = programs[run.node][run.program];
        if (program.arguments.empty()) {
            program = describe(parts[run.program], job_.nodes[run.node], facts_[run.node]);
        }
    }
    uint32_t rank = 0;
    for (const wire::RankRun& run : runs) {
        const Part& part = parts[run.program];
        const bool is_in_image =
            programs[run.node][run.program].source == wire::Program::Source::image;
        const auto origin = std::make_shared<Origin>(Origin{
            part.directory, part.environment, is_in_image ? "" : part.host_path, part.modified});
        for (uint32_t index = 0; index < run.count; index++) {
            processes_.push_back({run.node, rank++, world.parent, origin});
        }
        load_[run.node] += run.count;
        running_ += run.count;
        common_.ranks.push_back(run);
    }
    common_.world = world;
    programs_ = std::move(programs);
    parts_ = std::move(parts);
}

void ExecPlan::abandon_world() {
    for (auto process = static_cast<uint32_t>(first_process()); process < processes_.size();
         process++) {
        note_ending(process);
    }
}

void ExecPlan::note_ending(uint32_t process, channel::Phase phase) {
    if (!std::exchange(processes_[process].has_ended, true)) {
        processes_[process].last_phase = phase;
        load_[processes_[process].node]--;
        running_--;
    }
}

wire::Exec ExecPlan::exec_for(uint16_t node) const {
    wire::Exec exec = common_;
    exec.node = node;
    exec.node_name = processor_names_[node];
    exec.programs = programs_[node];
    exec.programs.resize(parts_.size());
    return exec;
}

std::string ExecPlan::name_of(uint32_t process) const {
    const Process& known = processes_[process];
    return known.parent == channel::ProcessId::none
               ? fmt::format("rank {}", known.rank)
               : fmt::format("rank {} (process {}, spawned by process {})", known.rank, process,
                             static_cast<uint32_t>(known.parent));
}

std::string ExecPlan::name_of(const std::vector<uint32_t>& processes) const {
    if (processes.size() == 1) {
        return name_of(processes[0]);
    }
    std::string text =
        processes_[processes.back()].parent == channel::ProcessId::none ? "ranks" : "processes";
    for (size_t first = 0, last = 0; first < processes.size(); first = ++last) {
        while (last + 1 < processes.size() && processes[last + 1] == processes[last] + 1) {
            last++;
        }
        text += fmt::format("{} {}", first == 0 ? "" : ",", processes[first]);
        text += last > first ? fmt::format("-{}", processes[last]) : "";
    }
    return text;
}

} // namespace barempi::host
