#include "host/mpirun/launch/exec_plan.h"

#include "host/mpirun/launch/mapping.h"

#include <cassert>
#include <numeric>

namespace barempi::host {
namespace {

wire::Program describe(const AppContext& app, const JobNode& node, const wire::Welcome& facts) {
    using Source = wire::Program::Source;
    wire::Program program;
    program.arguments = app.command;
    program.environment = app.environment;
    program.inherits_environment = app.inherits_environment;
    if (app.is_native) {
        program.source = Source::host_file;
        program.path = app.host_path;
        program.directory = app.directory;
    } else if (std::ranges::find(facts.programs, app.name()) != facts.programs.end()) {
        program.source = Source::image;
        program.path = app.name();
    } else if (!app.packed) {
        throw Problem(*app.problem);
    } else if (app.packed->machine != facts.elf_machine) {
        throw Problem(status::not_runnable,
                      "{} is built for {}, but {} is {}; rebuild it with mpicc --board {}",
                      app.name(), machine_name(app.packed->machine), node.target.name,
                      machine_name(facts.elf_machine), facts.board);
    } else {
        program.path = app.rank_path;
        program.hash = app.packed->hash;
        program.size = app.packed->size;
    }
    return program;
}

} // namespace

ExecPlan::ExecPlan(const JobSpec& job, const std::vector<wire::Welcome>& facts)
    : job_(job), facts_(facts), processor_names_(processor_names(facts)), load_(job.nodes.size()) {
    assert(facts.size() == job.nodes.size());
    wire::World world{.universe_size = 0};
    for (size_t node = 0; node < job.nodes.size(); node++) {
        common_.nodes.push_back(job.nodes[node].target.address);
        world.universe_size += slots_of(node);
    }
    common_.owner = job.owner;
    common_.owner.job_id = wire::random_value<uint64_t>() | 1;
    common_.token = wire::random_value<uint64_t>();
    common_.cores_per_rank = job.policy.cores_per_rank;
    common_.input_rank = job.input_rank;
    common_.stack_size = job.stack_size;
    common_.overcommits = job.overcommits;
    common_.debugged = job.debugged;
    common_.halts_crashes = job.halts_crashes;
    common_.samples = job.samples;
    adopt(job.apps, map_ranks(job, facts), world);
    if (const auto reader = static_cast<uint32_t>(job.input_rank);
        job.input_rank != formats::ProcessId::none && reader >= processes_.size()) {
        throw Problem(status::usage, "--stdin: the job has no rank {}; its last is {}", reader,
                      processes_.size() - 1);
    }
    if (job.debugged != formats::ProcessId::none) {
        check_debugged(static_cast<uint32_t>(job.debugged));
    }
    common_.world.universe_size = std::max<uint32_t>(world.universe_size, processes_.size());
}

void ExecPlan::check_debugged(uint32_t rank) const {
    if (rank >= processes_.size()) {
        throw Problem(status::usage, "--gdb: the job has no rank {}; its last is {}", rank,
                      processes_.size() - 1);
    }
    if (job_.nodes[processes_[rank].node].is_native) {
        throw Problem(status::usage,
                      "--gdb: rank {} is --native; make its program gdb --args PROGRAM", rank);
    }
    if (processes_[rank].origin->program.empty()) {
        throw Problem(status::usage,
                      "--gdb: rank {} runs a program of the node's image, of which "
                      "this host has no file; name it by a path",
                      rank);
    }
}

unsigned ExecPlan::slots_of(size_t node) const {
    return std::max(job_.nodes[node].target.slots.value_or(facts_[node].cores), 1U);
}

/// Returns the least loaded node that can run the app, and if possible one that was not busy. If
/// none has the right processor it returns another, so that the error that follows can name the
/// mismatch.
uint16_t ExecPlan::emptiest_node(const AppContext& app, const std::vector<unsigned>& load,
                                 const std::vector<bool>& usable) const {
    std::optional<std::tuple<bool, bool, double>> best_cost;
    uint16_t best = 0;
    for (size_t node = 0; node < load.size(); node++) {
        const bool is_named = app.host.empty() || app.host == job_.nodes[node].target.name ||
                              app.host == facts_[node].name || app.host == processor_names_[node];
        const std::tuple cost{app.packed && app.packed->machine != facts_[node].elf_machine,
                              job_.nodes[node].is_busy, (load[node] + 1.0) / slots_of(node)};
        if (usable[node] && is_named && job_.nodes[node].is_native == app.is_native &&
            job_.nodes[node].has_room(load[node] + 1) && (!best_cost || cost < *best_cost)) {
            best_cost = cost;
            best = node;
        }
    }
    if (!best_cost) {
        throw Problem(
            status::failed,
            "no node of the job{} has room; each runs at most 128 ranks, or its max_slots",
            app.host.empty() ? "" : " named " + app.host);
    }
    return best;
}

void ExecPlan::add_world(std::vector<AppContext> apps, uint32_t parent, uint32_t tag,
                         const std::vector<bool>& usable) {
    assert(usable.size() == load_.size() && parent < processes_.size());
    std::vector<unsigned> load = load_;
    std::vector<wire::RankRun> runs;
    for (size_t app = 0; app < apps.size(); app++) {
        std::vector<unsigned> before = load;
        for (unsigned count = 0; count < apps[app].ranks; count++) {
            load[emptiest_node(apps[app], load, usable)]++;
        }
        for (size_t node = 0; node < load.size(); node++) {
            if (load[node] > before[node]) {
                runs.push_back({load[node] - before[node], static_cast<uint16_t>(node),
                                static_cast<uint16_t>(app)});
            }
        }
    }
    if (runs.empty() || apps.size() > UINT16_MAX) {
        throw Problem(status::usage,
                      "a spawn takes 1 to 65,535 commands, and at least one process");
    }
    check_argument_size(apps);
    const uint32_t universe_size =
        std::max(common_.world.universe_size, std::accumulate(load.begin(), load.end(), 0U));
    adopt(std::move(apps), runs,
          {formats::ProcessId{static_cast<uint32_t>(processes_.size())}, formats::ProcessId{parent},
           tag, 0, universe_size});
}

void ExecPlan::adopt(std::vector<AppContext> apps, const std::vector<wire::RankRun>& runs,
                     wire::World world) {
    std::vector<std::vector<wire::Program>> programs(job_.nodes.size());
    for (const wire::RankRun& run : runs) {
        programs[run.node].resize(apps.size());
        wire::Program& program = programs[run.node][run.program];
        if (program.arguments.empty()) {
            program = describe(apps[run.program], job_.nodes[run.node], facts_[run.node]);
        }
    }
    uint32_t rank = 0;
    for (const wire::RankRun& run : runs) {
        const AppContext& app = apps[run.program];
        const bool is_in_image =
            programs[run.node][run.program].source == wire::Program::Source::image;
        const auto origin = std::make_shared<Origin>(
            Origin{app.directory, app.environment, app.inherits_environment,
                   is_in_image ? "" : app.host_path, app.modified});
        for (uint32_t index = 0; index < run.count; index++) {
            processes_.push_back({run.node, rank++, world.parent, origin});
        }
        load_[run.node] += run.count;
        running_ += run.count;
        common_.ranks.push_back(run);
    }
    common_.world = world;
    programs_ = std::move(programs);
    apps_ = std::move(apps);
}

void ExecPlan::abandon_world() {
    for (auto process = static_cast<uint32_t>(first_process()); process < processes_.size();
         process++) {
        note_ending(process);
    }
}

void ExecPlan::note_ending(uint32_t process, formats::Phase phase) {
    if (!std::exchange(processes_[process].has_ended, true)) {
        assert(running_ > 0 && load_[processes_[process].node] > 0);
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
    exec.programs.resize(apps_.size());
    const bool has_rankfile =
        !job_.rankfile.empty() && exec.world.parent == formats::ProcessId::none;
    for (size_t rank = 0; has_rankfile && rank < processes_.size(); rank++) {
        if (processes_[rank].node == node) {
            const auto [first, last] =
                job_.rankfile[rank].cores.value_or(NumberRange{0, facts_[node].cores - 1});
            exec.bindings.push_back({first, last - first + 1});
        }
    }
    return exec;
}

/// A native proxy has inherited mpirun's variables itself.
std::vector<wire::Environment> ExecPlan::environment_for(uint16_t node) const {
    constexpr size_t piece_size = 64 * kib;
    std::vector<wire::Environment> pieces;
    if (job_.nodes[node].is_native ||
        std::ranges::none_of(job_.apps, &AppContext::inherits_environment)) {
        return pieces;
    }
    size_t size = piece_size;
    for (const std::string& entry : job_.environment) {
        if (size >= piece_size) {
            pieces.emplace_back();
            size = 0;
        }
        pieces.back().entries.push_back(entry);
        size += entry.size();
    }
    return pieces;
}

Words ExecPlan::describe_map() const {
    std::vector<std::vector<uint32_t>> ranks(job_.nodes.size());
    for (uint32_t process = 0; process < processes_.size(); process++) {
        ranks[processes_[process].node].push_back(process);
    }
    Words lines;
    for (size_t node = 0; node < ranks.size(); node++) {
        lines.push_back(fmt::format("{} has {} slot{}, and runs {}", job_.nodes[node].target.name,
                                    slots_of(node), slots_of(node) == 1 ? "" : "s",
                                    ranks[node].empty() ? "no rank" : name_of(ranks[node])));
    }
    return lines;
}

Words ExecPlan::describe_bindings(uint16_t node, const wire::Ready& ready) const {
    Words lines;
    for (size_t index = 0; index < ready.ranks.size(); index++) {
        std::string binding = "is not bound, since that host's processors are shared";
        if (index < ready.bindings.size()) {
            const auto [first, count] = ready.bindings[index];
            binding = count == 1 ? fmt::format("is bound to core {}", first)
                                 : fmt::format("is bound to cores {}-{}", first, first + count - 1);
        }
        lines.push_back(fmt::format("rank {} on {} {}", ready.ranks[index].rank,
                                    job_.nodes[node].target.name, binding));
    }
    return lines;
}

std::string ExecPlan::name_of(uint32_t process) const {
    const Process& known = processes_[process];
    return known.parent == formats::ProcessId::none
               ? fmt::format("rank {}", known.rank)
               : fmt::format("rank {} (process {}, spawned by process {})", known.rank, process,
                             static_cast<uint32_t>(known.parent));
}

std::string ExecPlan::name_of(const std::vector<uint32_t>& processes) const {
    if (processes.size() == 1) {
        return name_of(processes[0]);
    }
    std::string text =
        processes_[processes.back()].parent == formats::ProcessId::none ? "ranks" : "processes";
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
