#include "host/mpirun/mapping_flags.h"

#include "host/common/text_lines.h"
#include "libposix/udp_socket.h"

namespace barempi::host {

void add_mapping_flags(Flags& flags, JobSpec& job) {
    MappingPolicy& policy = job.policy;
    flags.heading("Where ranks run");
    flags.add("--map-by", "POLICY", "slot, core, node or ppr:N:node; then :PE=N for cores",
              [&](auto& text) { policy.set_map_by(text); });
    flags.add("--bynode,--rr", "As --map-by node", [&] { policy.set_map_by("node"); });
    flags.add("--byslot,--bycore", "As --map-by slot", [&] { policy.set_map_by("slot"); });
    flags.add("--rank-by", "slot|node", "Number the ranks through each node, or across them",
              [&](auto& text) { policy.set_rank_by(text); });
    flags.add("-N,--ppn,--perhost", "N", "Ranks for each node in turn",
              [&](auto& text) { policy.set_ranks_per_node(text, false); });
    flags.add("--npernode", "N", "Ranks for each node, and no more",
              [&](auto& text) { policy.set_ranks_per_node(text, true); });
    flags.add("--pernode", "As --npernode 1", [&] { policy.set_ranks_per_node("1", true); });
    flags.add("--cores-per-rank,--cpus-per-proc,--cpus-per-rank", "C",
              "Cores for each rank (an even share)",
              [&](auto& text) { policy.set_cores_per_rank(text); });
    flags.add("--oversubscribe", "Allow more ranks than slots (the default)",
              policy.may_oversubscribe);
    flags.add("--nooversubscribe", "Refuse more ranks than slots",
              [&] { policy.may_oversubscribe = false; });
    flags.add("--rankfile,--rf", "FILE", "The node and the cores of each rank", [&](auto& path) {
        job.rankfile = parse_rankfile(path, read_text_file(path), posix::resolve);
    });
    flags.add("--display-map,--display-allocation", "Say what slots and ranks each node has",
              job.shows_map);
    flags.add("--report-bindings", "Say which cores each rank has", job.shows_bindings);
}

void adopt_rankfile(const JobSpec& job, NodeOptions& nodes) {
    const MappingPolicy& policy = job.policy;
    if (policy.mapping != RankOrder::by_slot || policy.ranking || policy.ranks_per_node ||
        policy.cores_per_rank != 0) {
        throw Problem(status::usage, "a rankfile places every rank; leave out --map-by, --rank-by, "
                                     "and the ranks for each node or the cores for each rank");
    }
    const bool is_native = job.apps[0].is_native;
    if (std::ranges::any_of(job.apps, [&](const AppContext& app) {
            return !app.hosts.empty() || app.is_native != is_native;
        })) {
        throw Problem(status::usage, "a rankfile places every rank; give all programs the same "
                                     "nodes, and --native to all or none");
    }
    if (nodes.hosts.empty() && nodes.machine.is_default() && !is_native &&
        !SlurmStep::is_in_allocation()) {
        nodes.hosts = hosts_of(job.rankfile);
    }
}

} // namespace barempi::host
