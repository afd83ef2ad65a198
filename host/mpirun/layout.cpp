#include "host/mpirun/layout.h"

#include <numeric>

namespace barempi::host {
namespace {

/// The nodes of one kind, and the node for each rank that runs on them.
class Pool {
  public:
    Pool(const JobRequest& job, const std::vector<unsigned>& cores, bool native) {
        for (size_t index = 0; index < job.nodes.size(); index++) {
            if (const JobNode& node = job.nodes[index]; node.is_native == native) {
                const unsigned by_cores =
                    std::max(cores[index] / std::max(job.cores_per_rank, 1U), 1U);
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
    void deal(unsigned ranks, bool in_turns) {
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

  private:
    std::vector<uint16_t> nodes_;
    std::vector<unsigned> slots_;
    bool spread_ = false;
    std::vector<uint16_t> order_;
    size_t dealt_ = 0;
};

/// A part without -n gets one rank; the last such part of the job, the slots that are left.
std::vector<unsigned> count_ranks(const JobRequest& job, const std::array<Pool, 2>& pools) {
    std::vector<unsigned> counts;
    std::array<unsigned, 2> taken{};
    std::optional<size_t> open;
    const bool all_native = std::ranges::all_of(job.parts, &Part::is_native);
    for (const Part& part : job.parts) {
        open = !part.ranks && part.is_native == all_native ? counts.size() : open;
        counts.push_back(part.ranks.value_or(1));
        taken[part.is_native] += counts.back();
    }
    if (open) {
        counts[*open] +=
            std::max(pools[all_native].slot_count(), taken[all_native]) - taken[all_native];
    }
    return counts;
}

} // namespace

std::vector<wire::RankRun> lay_out(const JobRequest& job, const std::vector<unsigned>& cores) {
    std::array<Pool, 2> pools{Pool(job, cores, false), Pool(job, cores, true)};
    const std::vector<unsigned> counts = count_ranks(job, pools);
    std::array<unsigned, 2> totals{};
    for (size_t part = 0; part < counts.size(); part++) {
        totals[job.parts[part].is_native] += counts[part];
    }
    for (size_t kind = 0; kind < pools.size(); kind++) {
        pools[kind].deal(totals[kind], job.ranks_per_node.has_value());
    }

    std::vector<wire::RankRun> runs;
    std::vector<unsigned> on_node(job.nodes.size());
    for (size_t part = 0; part < counts.size(); part++) {
        for (unsigned rank = 0; rank < counts[part]; rank++) {
            const uint16_t node = pools[job.parts[part].is_native].next_node();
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

} // namespace barempi::host
