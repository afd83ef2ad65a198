#include "host/mpirun/launch/mapping.h"

#include "libchannel/block.h"

#include <cassert>
#include <climits>
#include <map>
#include <numeric>
#include <set>

namespace barempi::host {
namespace {

/// Which nodes an app runs on: this host, any other, or those of one ELF machine, whose number is
/// then the value.
enum class Kind : uint32_t { any = 0x10000, native };

unsigned slots_on(const JobSpec& job, const std::vector<wire::Welcome>& facts, size_t node) {
    const unsigned by_cores = facts[node].cores / std::max(job.policy.cores_per_rank, 1U);
    return job.nodes[node].target.slots.value_or(std::max(by_cores, 1U));
}

/// The nodes that a group of apps shares, with their free slots.
class Pool {
  public:
    /// Makes a pool of all nodes of a kind. `load` has the ranks that other pools have put on each
    /// node.
    Pool(const JobSpec& job, const std::vector<wire::Welcome>& facts,
         const std::vector<unsigned>& load, Kind kind)
        : policy_(job.policy) {
        for (size_t index = 0; index < job.nodes.size(); index++) {
            const JobNode& node = job.nodes[index];
            if (node.is_native ? kind == Kind::native
                               : kind == Kind::any || kind == Kind{facts[index].elf_machine}) {
                add(node, index, free_slots(job, facts, load, index), load[index]);
            }
        }
    }

    /// Makes a pool of the nodes that an app names for itself.
    Pool(const JobSpec& job, const std::vector<wire::Welcome>& facts,
         const std::vector<unsigned>& load, const std::vector<Host>& hosts)
        : policy_(job.policy) {
        for (const Host& host : hosts) {
            const auto node = std::ranges::find(
                job.nodes, host.address, [](const JobNode& each) { return each.target.address; });
            assert(node != job.nodes.end());
            const size_t index = node - job.nodes.begin();
            add(*node, index, host.slots.value_or(free_slots(job, facts, load, index)),
                load[index]);
        }
    }

    /// Leaves out the busy nodes, and returns whether the rest can stand in for all.
    bool keep_idle_nodes(const JobSpec& job, unsigned ranks) {
        const size_t least =
            policy_.mapping == RankOrder::by_node ? std::min<size_t>(ranks, nodes_.size()) : 1;
        for (ptrdiff_t index = std::ssize(nodes_) - 1; index >= 0; index--) {
            if (job.nodes[nodes_[index]].is_busy) {
                nodes_.erase(nodes_.begin() + index);
                slots_.erase(slots_.begin() + index);
                rooms_.erase(rooms_.begin() + index);
            }
        }
        unsigned room = 0;
        for (size_t index = 0; index < nodes_.size(); index++) {
            room += std::min(slots_[index], rooms_[index]);
        }
        return nodes_.size() >= least && (spread_ || ranks <= room);
    }

    unsigned slot_count() const { return std::reduce(slots_.begin(), slots_.end()); }

    /// Returns a node for each rank. Ranks beyond the slots are shared out evenly, and so are all
    /// ranks on nodes that were started for this job. With ranks per node, the nodes take their
    /// slots' worth round-robin instead.
    std::vector<uint16_t> deal(unsigned ranks) const {
        if (policy_.has_one_round && ranks > slot_count()) {
            throw Problem(status::usage,
                          "{} ranks are more than {} for each of {} nodes; use fewer ranks or more "
                          "nodes",
                          ranks, *policy_.ranks_per_node, nodes_.size());
        }
        const bool by_node = policy_.mapping == RankOrder::by_node;
        std::vector<uint16_t> order;
        if (policy_.ranks_per_node) {
            while (order.size() < ranks) {
                std::vector<unsigned> counts(nodes_.size());
                add_ranks(order, ranks, counts, slots_, policy_.mapping);
            }
            return order;
        }
        std::vector<unsigned> counts(nodes_.size());
        std::vector<unsigned> limits(nodes_.size());
        for (size_t index = 0; index < nodes_.size() && !spread_; index++) {
            limits[index] = std::min(slots_[index], rooms_[index]);
        }
        add_ranks(order, ranks, counts, limits, policy_.mapping);
        add_ranks(order, ranks, counts, rooms_, RankOrder::by_node);
        order.resize(ranks, nodes_[0]); // These are beyond max_slots, and will be refused.
        return by_node ? order : renumber(order, RankOrder::by_slot);
    }

    /// Puts the nodes of some ranks into another order.
    std::vector<uint16_t> renumber(const std::vector<uint16_t>& nodes, RankOrder how) const {
        std::vector<unsigned> wanted;
        wanted.reserve(nodes_.size());
        for (const uint16_t node : nodes_) {
            wanted.push_back(std::ranges::count(nodes, node));
        }
        std::vector<uint16_t> order;
        std::vector<unsigned> counts(nodes_.size());
        add_ranks(order, nodes.size(), counts, wanted, how);
        return order;
    }

  private:
    static unsigned free_slots(const JobSpec& job, const std::vector<wire::Welcome>& facts,
                               const std::vector<unsigned>& load, size_t node) {
        const unsigned slots = slots_on(job, facts, node);
        return slots - std::min(slots, load[node]);
    }

    /// Extends `order` until it has `ranks` entries, or each node's count has reached its limit.
    void add_ranks(std::vector<uint16_t>& order, size_t ranks, std::vector<unsigned>& counts,
                   const std::vector<unsigned>& limits, RankOrder how) const {
        const size_t turn = how == RankOrder::by_node ? 1 : ranks;
        for (size_t before = SIZE_MAX; order.size() != before;) {
            before = order.size();
            for (size_t index = 0; index < nodes_.size(); index++) {
                const auto count =
                    std::min<size_t>({turn, limits[index] - counts[index], ranks - order.size()});
                order.insert(order.end(), count, nodes_[index]);
                counts[index] += count;
            }
        }
    }

    void add(const JobNode& node, size_t index, unsigned slots, unsigned load) {
        const std::optional<unsigned> most = node.target.max_slots;
        nodes_.push_back(index);
        slots_.push_back(policy_.ranks_per_node.value_or(slots));
        rooms_.push_back(most ? *most - std::min(*most, load) : UINT_MAX);
        spread_ = node.is_private;
    }

    const MappingPolicy& policy_;
    std::vector<uint16_t> nodes_;
    std::vector<unsigned> slots_;
    std::vector<unsigned> rooms_; // What max_slots leaves of each node.
    bool spread_ = false;
};

/// Programs go to their own machines only if the job has one for each of several. Otherwise ranks
/// fill the nodes in order, and a node that cannot run its program is refused, not passed over.
std::vector<Kind> kinds_of(const JobSpec& job, const std::vector<wire::Welcome>& facts) {
    std::set<uint16_t> available;
    for (size_t index = 0; index < facts.size(); index++) {
        if (!job.nodes[index].is_native) {
            available.insert(facts[index].elf_machine);
        }
    }
    const std::vector<uint16_t> wanted = job.machines();
    const bool by_machine = wanted.size() > 1 && std::ranges::all_of(wanted, [&](uint16_t machine) {
                                return available.contains(machine);
                            });
    std::vector<Kind> kinds;
    kinds.reserve(job.apps.size());
    for (const AppContext& app : job.apps) {
        kinds.push_back(app.is_native ? Kind::native
                        : by_machine  ? Kind{app.packed ? app.packed->machine : wanted[0]}
                                      : Kind::any);
    }
    return kinds;
}

/// Groups the apps that share a pool. The groups choose their slots in the order returned: first
/// the apps that name their own nodes, and of these first the ones that have -n.
std::vector<std::vector<size_t>> groups_of(const JobSpec& job, const std::vector<Kind>& kinds) {
    std::vector<std::vector<size_t>> groups;
    std::map<Kind, std::vector<size_t>> by_kind;
    for (size_t app = 0; app < job.apps.size(); app++) {
        (job.apps[app].hosts.empty() ? by_kind[kinds[app]] : groups.emplace_back()).push_back(app);
    }
    std::ranges::stable_partition(
        groups, [&](auto& group) { return job.apps[group[0]].ranks.has_value(); });
    for (const auto& [kind, group] : by_kind) {
        groups.push_back(group);
    }
    return groups;
}

/// An app without -n gets one rank, but the last such app of a group gets all slots that are left.
std::vector<unsigned> rank_counts(const JobSpec& job, const std::vector<size_t>& group,
                                  unsigned slots) {
    const bool all_native = std::ranges::all_of(job.apps, &AppContext::is_native);
    std::vector<unsigned> counts;
    std::optional<size_t> open;
    for (const size_t index : group) {
        const AppContext& app = job.apps[index];
        if (!app.ranks && app.is_native == all_native) {
            open = counts.size();
        }
        slots -= std::min(slots, counts.emplace_back(app.ranks.value_or(1)));
    }
    if (open) {
        counts[*open] += slots;
    }
    return counts;
}

/// The node of each rank, by app and then by rank.
using RankNodes = std::vector<std::vector<uint16_t>>;

/// With `usual`, which is the mapping onto all nodes, it maps as many ranks onto the idle nodes,
/// and returns nothing if they have no room.
RankNodes map_by_policy(const JobSpec& job, const std::vector<wire::Welcome>& facts,
                        const RankNodes* usual = nullptr) {
    const std::vector<Kind> kinds = kinds_of(job, facts);
    RankNodes nodes(job.apps.size());
    std::vector<unsigned> load(job.nodes.size());
    for (const std::vector<size_t>& group : groups_of(job, kinds)) {
        const std::vector<Host>& hosts = job.apps[group[0]].hosts;
        Pool pool =
            hosts.empty() ? Pool(job, facts, load, kinds[group[0]]) : Pool(job, facts, load, hosts);
        std::vector<unsigned> counts = rank_counts(job, group, pool.slot_count());
        for (size_t index = 0; usual && index < group.size(); index++) {
            counts[index] = (*usual)[group[index]].size();
        }
        const unsigned ranks = std::reduce(counts.begin(), counts.end());
        if (usual && !pool.keep_idle_nodes(job, ranks)) {
            return {};
        }
        const std::vector<uint16_t> order = pool.deal(ranks);
        for (const uint16_t node : order) {
            load[node]++;
        }
        auto next = order.begin();
        for (size_t index = 0; index < group.size(); next += counts[index++]) {
            std::vector<uint16_t>& own = nodes[group[index]];
            own.assign(next, next + counts[index]);
            if (job.policy.ranking || job.policy.mapping == RankOrder::by_node) {
                own = pool.renumber(own, job.policy.ranking.value_or(RankOrder::by_node));
            }
        }
    }
    return nodes;
}

/// A host without a port stands for the one node at its IP address, or with its name.
uint16_t node_named_by(const RankfileLine& line, const JobSpec& job,
                       const std::vector<wire::Welcome>& facts) {
    if (!line.host) {
        if (line.node >= job.nodes.size()) {
            throw Problem(status::usage, "{}: the job has no node +n{}; its last is +n{}",
                          line.place, line.node, job.nodes.size() - 1);
        }
        return line.node;
    }
    std::vector<uint16_t> found;
    for (size_t node = 0; node < job.nodes.size(); node++) {
        const UdpAddress address = job.nodes[node].target.address;
        if (address == line.host->address) {
            return node;
        }
        if (!line.host->has_port && (address.ip == line.host->address.ip ||
                                     lower_case(facts[node].name) == line.host->name)) {
            found.push_back(node);
        }
    }
    if (found.size() != 1) {
        throw Problem(status::usage, "{}: {} is {}", line.place, line.host->name,
                      found.empty() ? "not among the job's nodes"
                                    : "several of the job's nodes; give its port, or write +nN");
    }
    return found[0];
}

RankNodes map_by_rankfile(const JobSpec& job, const std::vector<wire::Welcome>& facts) {
    std::vector<size_t> apps(job.apps.size());
    std::iota(apps.begin(), apps.end(), 0);
    RankNodes nodes;
    size_t rank = 0;
    for (const unsigned count : rank_counts(job, apps, job.rankfile.size())) {
        for (auto& own = nodes.emplace_back(); own.size() < count; rank++) {
            if (rank == job.rankfile.size()) {
                throw Problem(status::usage, "the rankfile has no line for rank {}", rank);
            }
            const RankfileLine& line = job.rankfile[rank];
            const uint16_t node = own.emplace_back(node_named_by(line, job, facts));
            if (line.cores && line.cores->last >= facts[node].cores) {
                throw Problem(status::usage, "{}: {} has no core {}; its last is {}", line.place,
                              job.nodes[node].target.name, line.cores->last, facts[node].cores - 1);
            }
        }
    }
    return nodes;
}

bool has_rank_where(const RankNodes& nodes,
                    const std::function<bool(size_t app, uint16_t node)>& is_so) {
    for (size_t app = 0; app < nodes.size(); app++) {
        if (std::ranges::any_of(nodes[app], std::bind_front(is_so, app))) {
            return true;
        }
    }
    return false;
}

RankNodes avoid_busy_nodes(const JobSpec& job, const std::vector<wire::Welcome>& facts,
                           const RankNodes& usual) {
    if (!has_rank_where(usual, [&](size_t, uint16_t node) { return job.nodes[node].is_busy; })) {
        return usual;
    }
    const RankNodes idle = job.rankfile.empty() ? map_by_policy(job, facts, &usual) : RankNodes{};
    const bool is_misplaced = has_rank_where(idle, [&](size_t app, uint16_t node) {
        return job.apps[app].packed && job.apps[app].packed->machine != facts[node].elf_machine;
    });
    return is_misplaced ? RankNodes{} : idle;
}

/// Throws a Problem if a node cannot take its ranks.
void check_loads(const JobSpec& job, const std::vector<wire::Welcome>& facts,
                 const RankNodes& nodes) {
    std::vector<unsigned> load(job.nodes.size());
    for (const std::vector<uint16_t>& of_app : nodes) {
        for (const uint16_t index : of_app) {
            const NodeTarget& node = job.nodes[index].target;
            const unsigned slots = slots_on(job, facts, index);
            std::string limit;
            if (++load[index] > formats::most_ranks_per_node) {
                limit = "more than 128 ranks, the limit for a node";
            } else if (!job.nodes[index].has_room(load[index])) {
                limit = fmt::format("more ranks than its max_slots of {}", *node.max_slots);
            } else if (!job.policy.may_oversubscribe && load[index] > slots) {
                limit = fmt::format("more ranks than its {} slots, and may not be oversubscribed",
                                    slots);
            } else {
                continue;
            }
            throw Problem(status::usage, "{} would get {}; use fewer ranks or more nodes",
                          node.name, limit);
        }
    }
}

} // namespace

std::vector<wire::RankRun> map_ranks(const JobSpec& job, const std::vector<wire::Welcome>& facts) {
    const RankNodes usual =
        job.rankfile.empty() ? map_by_policy(job, facts) : map_by_rankfile(job, facts);
    check_loads(job, facts, usual);
    const RankNodes chosen = avoid_busy_nodes(job, facts, usual);
    check_loads(job, facts, chosen);
    std::vector<wire::RankRun> runs;
    for (uint16_t app = 0; const std::vector<uint16_t>& nodes : chosen) {
        for (const uint16_t node : nodes) {
            if (runs.empty() || runs.back().node != node || runs.back().program != app) {
                runs.push_back({0, node, app});
            }
            runs.back().count++;
        }
        app++;
    }
    return runs;
}

Words processor_names(const std::vector<wire::Welcome>& facts) {
    constexpr size_t longest = sizeof(channel::RankFacts::node_name) - 1;
    std::multiset<std::string> own;
    for (const wire::Welcome& node : facts) {
        own.insert(node.name.substr(0, longest));
    }
    Words names;
    for (const wire::Welcome& node : facts) {
        std::string name = node.name.substr(0, longest);
        // The name with a suffix may be another node's own name. If so, a higher number is tried.
        for (size_t number = names.size(), allowed = 1; own.count(name) > allowed;
             number += facts.size(), allowed = 0) {
            const std::string suffix = '-' + std::to_string(number);
            name = node.name.substr(0, longest - suffix.size()) + suffix;
        }
        names.push_back(name);
    }
    return names;
}

} // namespace barempi::host
