#include "libmpi/coll/recursive_halving.h"

namespace barempi::mpi::coll {

void RecursiveHalving::reduce(Bytes in, MutableBytes out) {
    const ReductionTree& tree = cells.between_cells;
    elements_ = in.size() / unit_;
    result_.begin(in, out);
    result_.reduce(cells.in_cell);
    result_.reduce_pair(tree);
    for (int bit = 1; tree.acts() && bit < tree.leaves(); bit *= 2) {
        result_.merge(tree.partner_at(bit), kept_by(tree.own_leaf(), bit),
                      kept_by(tree.own_leaf() ^ bit, bit));
    }
}

Range RecursiveHalving::pieces(int first, int count) const {
    const int leaves = cells.between_cells.leaves();
    return {elements_ * first / leaves * unit_, elements_ * (first + count) / leaves * unit_};
}

/// Which leaf has that piece, and also which piece that leaf has. A leaf's lowest bit chooses
/// between the two halves, and so on, so this reverses the bits.
int RecursiveHalving::counterpart(int index) const {
    int reversed = 0;
    for (int bit = 1; bit < cells.between_cells.leaves(); bit *= 2) {
        reversed = 2 * reversed + ((index & bit) != 0 ? 1 : 0);
    }
    return reversed;
}

Range RecursiveHalving::kept_by(int leaf, int bit) const {
    const int count = cells.between_cells.leaves() / bit / 2;
    return pieces(counterpart(leaf) & -count, count);
}

} // namespace barempi::mpi::coll
