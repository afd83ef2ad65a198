// The k-nomial tree over the places of a team, whose root is place 0. Written in base k, a place's
// parent is that place without its lowest digit that is not 0. With k = 2 it is the binomial tree.
#pragma once

#include "libmpi/coll/team.h"

namespace barempi::mpi::coll {

class KnomialTree {
  public:
    /// `radix` is a power of two.
    KnomialTree(const Team& team, int radix) : team_(team), radix_(radix) {
        while (reach_ < team.size() && (team.place() & (reach_ * radix - 1)) == 0) {
            reach_ *= radix;
        }
    }

    /// This rank's parent, or nobody.
    int parent() const {
        return team_.place() == 0 ? Schedule::nobody
                                  : team_.rank_at(team_.place() & -(reach_ * radix_));
    }
    /// Calls `visit(rank)`, for the largest subtrees first.
    template <typename Visit> void for_each_child(Visit visit) const {
        for (int step = reach_ >> std::countr_zero(unsigned(radix_)); step > 0;
             step >>= std::countr_zero(unsigned(radix_))) {
            const int end = std::min(team_.place() + step * radix_, team_.size());
            for (int child = team_.place() + step; child < end; child += step) {
                visit(team_.rank_at(child));
            }
        }
    }

  private:
    const Team& team_;
    int radix_;
    int reach_ = 1; // This rank's subtree has so many places, if the team is large enough.
};

/// On a node the parent copies a short message for each child. The children copy a long one
/// themselves, side by side, so then the tree is broader.
constexpr int radix_on_node(size_t size) {
    return size <= 8 * kib ? 4 : 16;
}

} // namespace barempi::mpi::coll
