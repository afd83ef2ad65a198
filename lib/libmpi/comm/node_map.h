// Which ranks of a communicator share a node. It numbers the nodes in the order of their lowest
// ranks. A rank's *local rank* counts the lower ranks on its node.
//
// Ranks that are dealt to the nodes in equal blocks, in one round or in several, take no table.
#pragma once

#include "libbase/function_ref.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

namespace barempi::mpi {

/// Copies share the tables.
class NodeMap {
  public:
    /// `job_node_of(rank)` gives the number of that rank's node in the job.
    NodeMap(int size, FunctionRef<uint8_t(int)> job_node_of);
    /// As if each rank had a node to itself.
    static NodeMap flat(int size) { return NodeMap(size); }

    int count() const { return count_; }
    int node_of(int rank) const { return tables_ ? tables_->node[rank] : rank / block_ % count_; }
    int local_rank_of(int rank) const {
        return tables_ ? tables_->local_rank[rank] : rank / round() * block_ + rank % block_;
    }
    int rank_at(int node, int local_rank) const {
        return tables_ ? tables_->by_node[ranks_before(node) + local_rank]
                       : local_rank / block_ * round() + node * block_ + local_rank % block_;
    }
    /// How many ranks the nodes with lower numbers have. `node` may be `count()`.
    int ranks_before(int node) const {
        return tables_ ? tables_->ranks_before[node]
                       : size_ / round() * block_ * node + std::min(size_ % round(), node * block_);
    }
    int size_of(int node) const { return ranks_before(node + 1) - ranks_before(node); }

    /// Whether the ranks of each node follow each other.
    bool is_in_rank_order() const { return runs_ == count_; }
    /// The largest power of two for which the ranks fall into aligned blocks of that size, each on
    /// one node.
    int alignment() const { return boundaries_ & -boundaries_; }

  private:
    struct Tables {
        std::vector<uint8_t> node;
        std::vector<int> local_rank;
        std::vector<int> by_node;
        std::vector<int> ranks_before;
    };

    explicit NodeMap(int size) : size_(size), count_(size), runs_(size) {}
    int round() const { return block_ * count_; }

    int size_;
    int count_ = 0;
    int block_ = 1;
    int runs_ = 0;       // How many runs of ranks there are that stay on one node.
    int boundaries_ = 1; // The ends of those runs, or-ed together.
    std::shared_ptr<const Tables> tables_;
};

} // namespace barempi::mpi
