// The one binary tree by which every reduction combines its operands, so that its bits depend on
// nothing but the number of ranks.
//
// The first ranks pair up, so that a power of two of *leaves* is left. Then neighbouring leaves are
// combined, then neighbouring pairs of those, and so on, always with the lower ranks on the left.
//
//   6 ranks:   ((0 1) (2 3)) (4 5)
//
// So a node with consecutive ranks has whole subtrees, and combines them without the network. If
// the number of ranks is a multiple of 2^k, each aligned block of 2^k ranks is a subtree, and above
// those lies the tree for the number of blocks.
#pragma once

#include "libmpi/coll/team.h"

namespace barempi::mpi::coll {

class ReductionTree {
  public:
    /// One rank acts for each leaf: that in place `root` for its own, and otherwise the first.
    explicit ReductionTree(const Team& team, int root = 0)
        : team_(team), root_(root),
          leaves_(static_cast<int>(std::bit_floor(static_cast<unsigned>(team.size())))),
          pairs_(team.size() - leaves_) {}

    int leaves() const { return leaves_; }
    int own_leaf() const { return leaf_of(team_.place()); }
    int root_leaf() const { return leaf_of(root_); }
    /// `leaf` may be `leaves()`.
    int first_place_of(int leaf) const { return leaf + std::min(leaf, pairs_); }
    int rank_for(int leaf) const { return team_.rank_at(place_for(leaf)); }

    bool acts() const { return team_.has_this_rank() && place_for(own_leaf()) == team_.place(); }
    /// The other rank of this one's pair, or nobody.
    int twin() const {
        const bool is_paired = team_.has_this_rank() && team_.place() < 2 * pairs_;
        return is_paired ? team_.rank_at(team_.place() ^ 1) : Schedule::nobody;
    }

    /// On the way to the root, the subtrees of 2 `bit` leaves meet where this holds. The ranks for
    /// which it does not hand over what they have, and are done.
    bool collects_at(int bit) const { return ((own_leaf() ^ root_leaf()) & bit) == 0; }
    /// The rank that acts for this rank's place in the neighbouring subtree of `bit` leaves.
    int partner_at(int bit) const { return rank_for(own_leaf() ^ bit); }

  private:
    int leaf_of(int place) const { return place < 2 * pairs_ ? place / 2 : place - pairs_; }
    int place_for(int leaf) const { return leaf == root_leaf() ? root_ : first_place_of(leaf); }

    Team team_;
    int root_;
    int leaves_;
    int pairs_;
};

/// The same tree for all ranks, if they are a power of two. It saves a short allreduce a tenth of
/// its instructions.
class PerfectTree {
  public:
    static bool fits(int size) { return (size & (size - 1)) == 0; }
    explicit PerfectTree(const Schedule& schedule)
        : rank_(schedule.rank()), leaves_(schedule.size()) {}

    int leaves() const { return leaves_; }
    static bool acts() { return true; }
    static int twin() { return Schedule::nobody; }
    int partner_at(int bit) const { return rank_ ^ bit; }

  private:
    int rank_;
    int leaves_;
};

} // namespace barempi::mpi::coll
