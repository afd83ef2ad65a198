#include "host/mpirun/launch/job_nodes.h"

#include "host/common/key_file.h"

#include <set>

namespace barempi::host {
namespace {

/// Returns the most ranks that the apps of one kind put on any of `nodes` nodes, or nothing if the
/// command line leaves that open.
std::optional<unsigned> ranks_per_node(const JobSpec& job, unsigned nodes,
                                       const std::function<bool(const AppContext&)>& is_of_kind) {
    unsigned total = 0;
    for (const AppContext& app : job.apps) {
        if (is_of_kind(app)) {
            if (!app.ranks) {
                return job.policy.ranks_per_node;
            }
            total += *app.ranks;
        }
    }
    return std::max((total + nodes - 1) / nodes,
                    std::min(job.policy.ranks_per_node.value_or(0), total));
}

/// Returns the boards to boot: one for each processor that the programs are built for.
std::vector<const Board*> boards_for(const JobSpec& job, const Board* named) {
    for (const AppContext& app : job.apps) {
        if (app.packed && !Board::for_machine(app.packed->machine)) {
            throw Problem(status::not_runnable,
                          "{} is built for {}, which no board runs; rebuild it with mpicc",
                          app.name(), machine_name(app.packed->machine));
        }
    }
    std::vector<const Board*> found;
    std::ranges::transform(job.machines(), std::back_inserter(found), Board::for_machine);
    if (found.empty()) {
        return {named ? named : &Board::like_host()};
    }
    if (named) {
        const auto place = std::ranges::find(found, named->elf_machine, &Board::elf_machine);
        if (place == found.end()) {
            throw Problem(status::not_runnable,
                          "the program is built for {}, but --board {} is {}; rebuild it with "
                          "mpicc --board {}",
                          machine_name(found[0]->elf_machine), named->name,
                          machine_name(named->elf_machine), named->name);
        }
        *place = named;
    }
    return found;
}

/// QEMU loads the image many times as fast as a node fetches a file. But the image stays in the
/// node's memory, so a small node goes without.
void preload_libraries(BootImage& image, const JobSpec& job, uint64_t memory) {
    std::set<std::string> paths;
    for (const AppContext& app : job.apps) {
        if (memory >= 512 * mib && app.packed && app.packed->machine == image.board().elf_machine) {
            paths.insert(app.basic_libraries.begin(), app.basic_libraries.end());
        }
    }
    for (const std::string& path : paths) {
        if (std::error_code ignored; std::filesystem::file_size(path, ignored) <= 4 * mib) {
            image.preload(path);
        }
    }
}

} // namespace

JobNodes::JobNodes(const JobSpec& job, const NodeOptions& options,
                   const posix::Descriptor& signals) {
    const std::vector<AppContext>& apps = job.apps;
    const bool all_native = std::ranges::all_of(apps, &AppContext::is_native);
    const bool uses_slurm =
        options.hosts.empty() && options.machine.nodes == 0 && SlurmStep::is_in_allocation();
    if (uses_slurm ||
        !std::ranges::all_of(options.hosts, &UdpAddress::is_loopback, &Host::address)) {
        own_ip = 0;
    }
    if (all_native ? !uses_slurm : std::ranges::any_of(apps, &AppContext::is_native)) {
        start_native(job, options, all_native);
    }
    if (uses_slurm) {
        start_on_slurm(job, options, all_native, signals);
    } else if (!options.hosts.empty()) {
        const wire::Key key = load_key(options.key_file);
        for (const Host& host : options.hosts) {
            nodes.push_back({{host.name, host.address, key, host.slots, false, host.max_slots}});
        }
    } else if (!all_native) {
        const auto wanted = boards_for(job, options.board);
        for (const Board* board : wanted) {
            start_board(job, options, *board, wanted.size() == 1);
        }
    }
    if (nodes.size() > wire::max_nodes) {
        throw Problem(status::usage,
                      "with this host there are more than 256 nodes, the limit for a job");
    }
}

void JobNodes::start_native(const JobSpec& job, const NodeOptions& options, bool is_whole_job) {
    const MachineOptions machine = (is_whole_job ? options.machine : MachineOptions{}).settled();
    const unsigned ranks = ranks_per_node(job, machine.nodes, &AppContext::is_native)
                               .value_or(machine.cores / std::max(job.policy.cores_per_rank, 1U));
    const bool crowded = !is_whole_job || machine.nodes > 1 || machine.is_crowded() ||
                         ranks * std::max(job.policy.cores_per_rank, 1U) > machine.cores;
    if (crowded && !job.rankfile.empty()) {
        throw Problem(status::usage, "--native binds ranks as a rankfile says only on one node, "
                                     "and only if this host has a processor for each");
    }
    const auto key = wire::random_value<wire::Key>();
    for (unsigned index = 0; index < machine.nodes; index++) {
        adopt(started.emplace_back(key, machine.cores, crowded, UdpAddress{own_ip, 0}, "this host",
                                   options.joins_outputs),
              key, true);
    }
}

void JobNodes::start_on_slurm(const JobSpec& job, const NodeOptions& options, bool is_native,
                              const posix::Descriptor& signals) {
    const auto wanted = boards_for(job, options.board);
    if (wanted.size() > 1) {
        throw Problem(status::usage, "under Slurm, all programs must be built for one board");
    }
    const MachineOptions& machine = options.machine;
    Words flags{is_native ? "--native" : fmt::format("--board={}", wanted[0]->name)};
    for (const auto& [is_given, flag] :
         {std::pair{machine.cores != 0, fmt::format("--cores={}", machine.cores)},
          {machine.memory != 0, fmt::format("--memory={}M", machine.memory / mib)},
          {!machine.accelerator.empty(), "--accel=" + machine.accelerator}}) {
        if (is_given) {
            flags.push_back(flag);
        }
    }
    for (const NodeTarget& target : slurm.emplace(flags, signals).nodes()) {
        nodes.push_back({target, is_native});
    }
}

void JobNodes::start_board(const JobSpec& job, const NodeOptions& options, const Board& board,
                           bool is_only_board) {
    const auto ranks =
        ranks_per_node(job, std::max(options.machine.nodes, 1U), [&](const AppContext& app) {
            return app.packed ? app.packed->machine == board.elf_machine : !app.is_native;
        });
    if (ranks > formats::most_ranks_per_node) {
        throw Problem(status::usage, "a node would get more than 128 ranks, the limit for a node; "
                                     "use fewer ranks or more --nodes");
    }
    const bool is_open = !ranks || !job.rankfile.empty();
    // One core more than the ranks need, if the host has it, keeps the proxy out of their way.
    const MachineOptions machine =
        (is_only_board ? options.machine : options.machine.within(board))
            .settled(board, is_open ? sys::max_cores
                                    : *ranks * std::max(job.policy.cores_per_rank, 1U) + 1);
    is_emulated |= machine.is_emulated();
    BootImage image(board, wire::random_value<wire::Key>());
    if (!is_only_board) {
        image.set_crowded();
    }
    preload_libraries(image, job, machine.memory);
    for (unsigned index = 0; index < machine.nodes; index++) {
        const auto number = std::ranges::count(nodes, false, &JobNode::is_native);
        adopt(started.emplace_back(machine, image, fmt::format("node{}", number),
                                   UdpAddress{posix::loopback, 0}, LocalNode::OnPanic::end),
              image.key(), false);
    }
}

void JobNodes::adopt(const LocalNode& node, const wire::Key& key, bool is_native) {
    nodes.push_back(
        {{.name = node.name(), .address = node.address(), .key = key, .is_booting = true},
         is_native,
         true});
}

} // namespace barempi::host
