#include "host/mpirun/job_nodes.h"

#include "host/common/key_file.h"

namespace barempi::host {
namespace {

/// How many ranks of one kind each of `nodes` gets at most, if the command line says.
std::optional<unsigned> ranks_per_node(const JobRequest& job, unsigned nodes,
                                       const std::function<bool(const Part&)>& is_of_kind) {
    unsigned total = 0;
    for (const Part& part : job.parts) {
        if (is_of_kind(part)) {
            if (!part.ranks) {
                return job.ranks_per_node;
            }
            total += *part.ranks;
        }
    }
    return std::max((total + nodes - 1) / nodes, std::min(job.ranks_per_node.value_or(0), total));
}

/// The programs pick the boards.
std::vector<const Board*> boards_for(const JobRequest& job) {
    for (const Part& part : job.parts) {
        if (part.packed && !Board::for_machine(part.packed->machine)) {
            throw Problem(status::not_runnable,
                          "{} is built for {}, which no board runs; rebuild it with mpicc",
                          part.name(), machine_name(part.packed->machine));
        }
    }
    std::vector<const Board*> found;
    std::ranges::transform(job.machines(), std::back_inserter(found), Board::for_machine);
    return found.empty() ? std::vector{&boards::pc} : found;
}

} // namespace

JobNodes::JobNodes(const Options& options, const posix::Descriptor& signals) {
    const std::vector<Part>& parts = options.job.parts;
    const bool all_native = std::ranges::all_of(parts, &Part::is_native);
    const bool uses_slurm =
        options.hosts.empty() && options.machine.nodes == 0 && SlurmStep::is_in_allocation();
    if (uses_slurm ||
        !std::ranges::all_of(options.hosts, &UdpAddress::is_loopback, &Host::address)) {
        own_ip = 0;
    }
    if (all_native ? !uses_slurm : std::ranges::any_of(parts, &Part::is_native)) {
        start_native(options, all_native);
    }
    if (uses_slurm) {
        start_on_slurm(options, all_native, signals);
    } else if (!options.hosts.empty()) {
        const wire::Key key = load_key(options.key_file);
        for (const Host& host : options.hosts) {
            nodes.push_back({{host.name, host.address, key, host.slots}});
        }
    } else if (!all_native) {
        const auto wanted = boards_for(options.job);
        for (const Board* board : wanted) {
            start_board(options, *board, wanted.size() == 1);
        }
    }
    if (nodes.size() > wire::max_nodes) {
        throw Problem(status::usage,
                      "with this host there are more than 256 nodes, the limit for a job");
    }
}

void JobNodes::start_native(const Options& options, bool is_whole_job) {
    const MachineOptions machine = (is_whole_job ? options.machine : MachineOptions{}).settled();
    const unsigned ranks =
        ranks_per_node(options.job, machine.nodes, &Part::is_native).value_or(machine.cores);
    const bool crowded = !is_whole_job || machine.nodes > 1 || machine.is_crowded() ||
                         ranks * std::max(options.job.cores_per_rank, 1U) > machine.cores;
    const auto key = wire::random_value<wire::Key>();
    for (unsigned index = 0; index < machine.nodes; index++) {
        adopt(started.emplace_back(key, machine.cores, crowded, UdpAddress{own_ip, 0}), key, true);
    }
}

void JobNodes::start_on_slurm(const Options& options, bool is_native,
                              const posix::Descriptor& signals) {
    const auto wanted = boards_for(options.job);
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

void JobNodes::start_board(const Options& options, const Board& board, bool is_only_board) {
    const JobRequest& job = options.job;
    const auto ranks =
        ranks_per_node(job, std::max(options.machine.nodes, 1U), [&](const Part& part) {
            return part.packed ? part.packed->machine == board.elf_machine : !part.is_native;
        });
    if (ranks > channel::max_slots) {
        throw Problem(status::usage, "a node would get more than 128 ranks, the limit for a node; "
                                     "use fewer ranks or more --nodes");
    }
    // One core more than the ranks need, if the host has it, keeps the proxy out of their way.
    const MachineOptions machine =
        (is_only_board ? options.machine : options.machine.within(board))
            .settled(board, ranks ? *ranks * std::max(job.cores_per_rank, 1U) + 1 : sys::max_cores);
    is_emulated |= machine.is_emulated();
    BootImage image(board, wire::random_value<wire::Key>());
    if (!is_only_board) {
        image.set_crowded();
    }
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
