#include "host/mpirun/layout.h"

#include <map>
#include <numeric>
#include <set>

namespace barempi::host {
namespace {

/// Which nodes a part runs on: this host, any other, or those of one ELF machine.
enum class Kind : uint32_t { any = 0x10000, native };

/// The nodes of one kind, and the node for each rank that runs on them.
class Pool {
  public:
    Pool(const JobRequest& job, const std::vector<wire::Welcome>& facts, Kind kind) {
        for (size_t index = 0; index < job.nodes.size(); index++) {
            const JobNode& node = job.nodes[index];
            if (node.is_native ? kind == Kind::native
                               : kind == Kind::any || kind == Kind{facts[index].elf_machine}) {
                const unsigned by_cores =
                    std::max(facts[index].cores / std::max(job.cores_per_rank, 1U), 1U);
                nodes_.push_back(index);
                slots_.push_back(job.ranks_per_node.value_or(node.target.slots.value_or(by_cores)));
                spread_ = node.is_private && !job.ranks_per_node;
            }
        }
    }

    unsigned slot_count() const { return std::reduce(slots_.begin(), slots_.end()); }

    /// Slots fill in order. Ranks beyond them are shared out evenly, and so are all ranks on nodes
    /// that were started for this job. With `in_turns` the nodes take their slots' worth, round and
    /// round.
    void deal(bool in_turns) {
        std::vector<unsigned> counts(nodes_.size());
        unsigned left = ranks;
        do {
            for (size_t index = 0; index < nodes_.size() && !spread_; index++) {
                counts[index] = std::min(slots_[index], left);
                left -= counts[index];
                if (in_turns) {
                    order_.insert(order_.end(), std::exchange(counts[index], 0), nodes_[index]);
                }
            }
        } while (in_turns && left > 0);
        for (size_t index = 0; index < nodes_.size(); index++) {
            const size_t extra = left / nodes_.size() + (index < left % nodes_.size() ? 1 : 0);
            order_.insert(order_.end(), counts[index] + extra, nodes_[index]);
        }
    }

    uint16_t next_node() { return order_[dealt_++]; }

    unsigned ranks = 0;
    std::optional<size_t> open_part; ///< The last that has no -n.

  private:
    std::vector<uint16_t> nodes_;
    std::vector<unsigned> slots_;
    bool spread_ = false;
    std::vector<uint16_t> order_;
    size_t dealt_ = 0;
};

/// Programs go to their own machines only if the job has one for each of several. Otherwise ranks
/// fill the nodes in order, and a node that cannot run its program is refused, not passed over.
std::vector<Kind> kinds_of(const JobRequest& job, const std::vector<wire::Welcome>& facts) {
    std::set<uint16_t> offered;
    for (size_t index = 0; index < facts.size(); index++) {
        if (!job.nodes[index].is_native) {
            offered.insert(facts[index].elf_machine);
        }
    }
    const std::vector<uint16_t> wanted = job.machines();
    const bool by_machine = wanted.size() > 1 && std::ranges::all_of(wanted, [&](uint16_t machine) {
                                return offered.contains(machine);
                            });
    std::vector<Kind> kinds;
    kinds.reserve(job.parts.size());
    for (const Part& part : job.parts) {
        kinds.push_back(part.is_native ? Kind::native
                        : by_machine   ? Kind{part.packed ? part.packed->machine : wanted[0]}
                                       : Kind::any);
    }
    return kinds;
}

} // namespace

std::vector<wire::RankRun> lay_out(const JobRequest& job, const std::vector<wire::Welcome>& facts) {
    const std::vector<Kind> kinds = kinds_of(job, facts);
    const bool all_native = std::ranges::all_of(job.parts, &Part::is_native);
    std::map<Kind, Pool> pools;
    std::vector<unsigned> counts;
    // A part without -n gets one rank; the last such part on its nodes, the slots that are left.
    for (size_t index = 0; const Part& part : job.parts) {
        Pool& pool = pools.try_emplace(kinds[index], job, facts, kinds[index]).first->second;
        pool.ranks += counts.emplace_back(part.ranks.value_or(1));
        if (!part.ranks && part.is_native == all_native) {
            pool.open_part = index;
        }
        index++;
    }
    for (auto& [kind, pool] : pools) {
        if (pool.open_part && pool.slot_count() > pool.ranks) {
            counts[*pool.open_part] += pool.slot_count() - pool.ranks;
            pool.ranks = pool.slot_count();
        }
        pool.deal(job.ranks_per_node.has_value());
    }

    std::vector<wire::RankRun> runs;
    std::vector<unsigned> on_node(job.nodes.size());
    for (size_t part = 0; part < counts.size(); part++) {
        for (unsigned rank = 0; rank < counts[part]; rank++) {
            const uint16_t node = pools.at(kinds[part]).next_node();
            if (++on_node[node] > channel::max_slots) {
                throw Problem(status::usage,
                              "{} would get more than 128 ranks, the limit for a node; "
                              "use fewer ranks or more nodes",
                              job.nodes[node].target.name);
            }
            if (runs.empty() || runs.back().node != node || runs.back().program != part) {
                runs.push_back({0, node, static_cast<uint16_t>(part)});
            }
            runs.back().count++;
        }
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
        // Names with different numbers differ, but a node may have such a name as its own.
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
