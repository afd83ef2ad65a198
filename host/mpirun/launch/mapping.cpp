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

/// The nodes that a group of apps shares, with their free slots.
class Pool {
  public:
    /// Makes a pool of all nodes of a kind. `load` has the ranks that other pools have put on each
    /// node.
    Pool(const JobSpec& job, const std::vector<wire::Welcome>& facts,
         const std::vector<unsigned>& load, Kind kind) {
        for (size_t index = 0; index < job.nodes.size(); index++) {
            const JobNode& node = job.nodes[index];
            if (node.is_native ? kind == Kind::native
                               : kind == Kind::any || kind == Kind{facts[index].elf_machine}) {
                add(job, index, free_slots(job, facts, load, index), load[index]);
            }
        }
    }

    /// Makes a pool of the nodes that an app names for itself.
    Pool(const JobSpec& job, const std::vector<wire::Welcome>& facts,
         const std::vector<unsigned>& load, const std::vector<Host>& hosts) {
        for (const Host& host : hosts) {
            const auto node = std::ranges::find(
                job.nodes, host.address, [](const JobNode& each) { return each.target.address; });
            assert(node != job.nodes.end());
            const size_t index = node - job.nodes.begin();
            add(job, index, host.slots.value_or(free_slots(job, facts, load, index)), load[index]);
        }
    }

    unsigned slot_count() const { return std::reduce(slots_.begin(), slots_.end()); }

    /// Returns a node for each rank. Slots fill in order. Ranks beyond them are shared out evenly,
    /// and so are all ranks on nodes that were started for this job. With `in_turns` the nodes take
    /// their slots' worth round-robin.
    std::vector<uint16_t> deal(unsigned ranks, bool in_turns) const {
        std::vector<uint16_t> order;
        std::vector<unsigned> counts(nodes_.size());
        unsigned left = ranks;
        do {
            for (size_t index = 0; index < nodes_.size() && !spread_; index++) {
                counts[index] = std::min({slots_[index], left, in_turns ? left : rooms_[index]});
                left -= counts[index];
                if (in_turns) {
                    order.insert(order.end(), std::exchange(counts[index], 0), nodes_[index]);
                }
            }
        } while (in_turns && left > 0);
        add_in_turns(counts, rooms_, left);
        counts[0] += left; // It will be refused.
        for (size_t index = 0; index < nodes_.size(); index++) {
            order.insert(order.end(), counts[index], nodes_[index]);
        }
        assert(order.size() == ranks);
        return order;
    }

  private:
    static unsigned free_slots(const JobSpec& job, const std::vector<wire::Welcome>& facts,
                               const std::vector<unsigned>& load, size_t node) {
        const unsigned by_cores =
            std::max(facts[node].cores / std::max(job.cores_per_rank, 1U), 1U);
        const unsigned slots = job.nodes[node].target.slots.value_or(by_cores);
        return slots - std::min(slots, load[node]);
    }

    /// Gives the nodes one rank each in turn, until none is `left` or all have reached their
    /// limits.
    static void add_in_turns(std::vector<unsigned>& counts, const std::vector<unsigned>& limits,
                             unsigned& left) {
        for (unsigned before = 0; left > 0 && left != before;) {
            before = left;
            for (size_t index = 0; index < counts.size() && left > 0; index++) {
                if (counts[index] < limits[index]) {
                    counts[index]++;
                    left--;
                }
            }
        }
    }

    void add(const JobSpec& job, size_t node, unsigned slots, unsigned load) {
        const std::optional<unsigned> most = job.nodes[node].target.max_slots;
        nodes_.push_back(node);
        rooms_.push_back(most ? *most - std::min(*most, load) : UINT_MAX);
        slots_.push_back(job.ranks_per_node.value_or(slots));
        spread_ = job.nodes[node].is_private && !job.ranks_per_node;
    }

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

/// Throws a Problem if a node cannot take so many ranks.
void check_load(const JobNode& node, unsigned load) {
    if (node.target.max_slots && load > *node.target.max_slots) {
        throw Problem(status::usage,
                      "{} would get more ranks than its max_slots of {}; use fewer ranks or more "
                      "nodes",
                      node.target.name, *node.target.max_slots);
    }
    if (load > formats::most_ranks_per_node) {
        throw Problem(status::usage,
                      "{} would get more than 128 ranks, the limit for a node; "
                      "use fewer ranks or more nodes",
                      node.target.name);
    }
}

/// Returns the node of each rank, by app and then by rank.
std::vector<std::vector<uint16_t>> nodes_of_ranks(const JobSpec& job,
                                                  const std::vector<wire::Welcome>& facts) {
    const std::vector<Kind> kinds = kinds_of(job, facts);
    std::vector<std::vector<uint16_t>> nodes(job.apps.size());
    std::vector<unsigned> load(job.nodes.size());
    for (const std::vector<size_t>& group : groups_of(job, kinds)) {
        const std::vector<Host>& hosts = job.apps[group[0]].hosts;
        const Pool pool =
            hosts.empty() ? Pool(job, facts, load, kinds[group[0]]) : Pool(job, facts, load, hosts);
        const std::vector<unsigned> counts = rank_counts(job, group, pool.slot_count());
        const std::vector<uint16_t> order =
            pool.deal(std::reduce(counts.begin(), counts.end()), job.ranks_per_node.has_value());
        for (const uint16_t node : order) {
            check_load(job.nodes[node], ++load[node]);
        }
        auto next = order.begin();
        for (size_t index = 0; index < group.size(); next += counts[index++]) {
            nodes[group[index]].assign(next, next + counts[index]);
        }
    }
    return nodes;
}

} // namespace

std::vector<wire::RankRun> map_ranks(const JobSpec& job, const std::vector<wire::Welcome>& facts) {
    std::vector<wire::RankRun> runs;
    for (uint16_t app = 0; const std::vector<uint16_t>& nodes : nodes_of_ranks(job, facts)) {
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
