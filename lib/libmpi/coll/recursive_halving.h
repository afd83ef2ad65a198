// Recursive halving with distance doubling, the first half of Rabenseifner's algorithms. In each
// step a rank gives half of its data to a partner and combines the other half, until each leaf of
// the reduction tree has one *piece* of the result. Cost: floor(lg p) a + n b + n c, and a + n b +
// n c more unless p is a power of two.
//
// The longest messages go between the nearest ranks. So if nodes have 2^k consecutive ranks each,
// less than n bytes enter a node, and yet all its ranks share the work.
#pragma once

#include "libmpi/coll/cells.h"
#include "libmpi/coll/partial_result.h"

namespace barempi::mpi::coll {

class RecursiveHalving {
  public:
    RecursiveHalving(Schedule& schedule, const Reduction& op, int cell_size, int root = 0)
        : cells(schedule, cell_size, root), result_(schedule, op), unit_(op.type->size) {}

    /// Reduces one segment. `out` is as for PartialResult::begin.
    void reduce(Bytes in, MutableBytes out);

    int piece_count() const { return cells.between_cells.leaves(); }
    Range piece(int index) const { return pieces(index, 1); }
    int holder_of(int index) const { return cells.between_cells.rank_for(counterpart(index)); }
    /// This rank's, or -1.
    int own_piece() const {
        return cells.between_cells.acts() ? counterpart(cells.between_cells.own_leaf()) : -1;
    }
    /// It has the result in this rank's piece.
    MutableBytes result() { return result_.work(); }
    /// What the leaf keeps in the step at that distance.
    Range kept_by(int leaf, int bit) const;

    const Cells cells;

  private:
    Range pieces(int first, int count) const;
    int counterpart(int index) const;

    PartialResult result_;
    size_t unit_;
    size_t elements_ = 0;
};

} // namespace barempi::mpi::coll
