// What one rank has combined so far in a reduction. At first that is its own input, which is never
// copied.
#pragma once

#include "libmpi/coll/reduction_tree.h"

namespace barempi::mpi::coll {

class PartialResult {
  public:
    PartialResult(Schedule& schedule, const Reduction& op) : schedule_(schedule), op_(op) {}

    /// It works in `out`, which may be `in`. If that is empty, it works in scratch memory.
    void begin(Bytes in, MutableBytes out) {
        now_ = in;
        work_ = out;
    }
    Bytes now() const { return now_; }
    /// Where it works. That holds the result after the first `merge`.
    MutableBytes work();

    /// Sends the part `given` to that rank, and combines the part `kept` with the other's.
    void merge(int other, Range kept, std::optional<Range> given = {});
    /// Brings the result of the tree to its root. Cost: ceil(lg p) (a + n b + n c).
    void reduce(const ReductionTree& tree);
    /// The tree's first step alone, in which the ranks of each pair combine their data.
    void reduce_pair(const ReductionTree& tree);

  private:
    MutableBytes room(MutableBytes& scratch, size_t size);

    Schedule& schedule_;
    const Reduction& op_;
    Bytes now_;
    MutableBytes work_;
    MutableBytes own_work_; // These two serve all segments of a long reduction.
    MutableBytes incoming_;
};

/// Calls `reduce(range)` for each segment of the data: whole elements, and about `most` bytes.
template <typename Reduce>
void for_each_segment(const Reduction& op, size_t size, size_t most, Reduce reduce) {
    const size_t unit = std::max<size_t>(op.type->size, 1);
    const size_t step = size <= most ? size : std::max<size_t>(most / unit, 1) * unit;
    size_t begin = 0;
    do {
        reduce(Range{begin, std::min(begin + step, size)});
    } while ((begin += step) < size);
}

} // namespace barempi::mpi::coll
