// Reduce-scatter by pairwise exchange, for a reduction tree that recursive halving does not suit.
//
// The ranks fall into the largest subtrees that lie on one node each. Every subtree is reduced to
// its first rank, which is a *holder*. Each of the h holders then gets one piece of the data from
// all others, and combines those as the top of the tree does. Cost: that of the subtrees, and
// (h - 1) a + n b + n c.
#pragma once

#include "libmpi/coll/partial_result.h"

namespace barempi::mpi::coll {

class PairwiseReduction {
  public:
    static int count_holders(const Schedule& schedule, const NodeMap& nodes);

    PairwiseReduction(Schedule& schedule, const Reduction& op, const NodeMap& nodes);

    /// Reduces one segment. `out` is as for PartialResult::begin.
    void reduce(Bytes in, MutableBytes out);

    int piece_count() const { return static_cast<int>(subtrees_.size()); }
    Range piece(int index) const;
    int holder_of(int index) const { return subtrees_[index].first; }
    /// This rank's, or -1.
    int own_piece() const { return holder_of(own_) == schedule_.rank() ? own_ : -1; }
    /// It has the result in this rank's piece.
    Bytes result() { return result_.work(); }

  private:
    struct Subtree {
        int first; ///< Its ranks.
        int count;
        int depth;
    };

    template <typename Visit>
    static void for_each_subtree(const Schedule& schedule, const NodeMap& nodes, Visit visit);
    MutableBytes slot(int index) const;
    void exchange();
    void combine();

    Schedule& schedule_;
    const Reduction& op_;
    PartialResult result_;
    std::span<Subtree> subtrees_;
    int own_ = 0;
    size_t elements_ = 0;
    MutableBytes slots_; // For this rank's piece of each holder's data.
};

} // namespace barempi::mpi::coll
