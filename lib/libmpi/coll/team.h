// Those ranks of the local group that take one phase of a collective together: all of them, those
// of one node, or a leader from each node. A member's number in its team is its *place*.
#pragma once

#include "libmpi/coll/schedule.h"

namespace barempi::mpi::coll {

class Team {
  public:
    static Team of_all(const Schedule& schedule) {
        return strided(schedule, 0, 1, schedule.size());
    }
    /// Evenly spaced ranks.
    static Team strided(const Schedule& schedule, int first, int stride, int size) {
        const int own = schedule.rank() - first;
        return {Kind::strided, size, own % stride == 0 ? own / stride : -1, first, stride};
    }

    /// The ranks of this node, with its leader in place 0. `root` leads its node, and on any other
    /// the lowest rank does.
    static Team of_node(const Schedule& schedule, const NodeMap& nodes, int root = 0) {
        if (nodes.count() == 1) { // The divisions below would take a third of a short broadcast.
            return {Kind::all, schedule.size(), schedule.rank_at(-root), root, 0};
        }
        const int node = nodes.node_of(schedule.rank());
        const int size = nodes.size_of(node);
        const int leader = node == nodes.node_of(root) ? nodes.local_rank_of(root) : 0;
        const int place = (nodes.local_rank_of(schedule.rank()) + size - leader) % size;
        return {Kind::node, size, place, leader, node, &nodes};
    }
    /// Those leaders, in the order of their nodes from that of `root` on.
    static Team of_leaders(const Schedule& schedule, const NodeMap& nodes, int root = 0) {
        const int first = nodes.node_of(root);
        const int place = (nodes.node_of(schedule.rank()) + nodes.count() - first) % nodes.count();
        Team team{Kind::leaders, nodes.count(), place, first, root, &nodes};
        team.place_ = team.rank_at(place) == schedule.rank() ? place : -1;
        return team;
    }

    int size() const { return size_; }
    bool has_this_rank() const { return place_ >= 0; }
    /// This rank's.
    int place() const { return place_; }
    int rank_at(int place) const {
        if (kind_ == Kind::strided) {
            return first_ + place * detail_;
        }
        if (kind_ == Kind::all) {
            return wrap(first_ + place, size_);
        }
        return kind_ == Kind::node ? nodes_->rank_at(detail_, wrap(first_ + place, size_))
               : place == 0        ? detail_
                                   : nodes_->rank_at(wrap(first_ + place, size_), 0);
    }
    /// The place so far on from this rank's, or back, around the ring.
    int place_at(int distance) const { return wrap(place_ + distance, size_); }

  private:
    enum class Kind : uint8_t { strided, all, node, leaders };

    Team(Kind kind, int size, int place, int first, int detail, const NodeMap* nodes = nullptr)
        : kind_(kind), size_(size), place_(place), first_(first), detail_(detail), nodes_(nodes) {}

    Kind kind_;
    int size_;
    int place_;
    int first_;  // The rank, the local rank or the node in place 0.
    int detail_; // The stride, the node or the root.
    const NodeMap* nodes_;
};

} // namespace barempi::mpi::coll
