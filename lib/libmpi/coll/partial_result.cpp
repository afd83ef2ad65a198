#include "libmpi/coll/partial_result.h"

namespace barempi::mpi::coll {

MutableBytes PartialResult::room(MutableBytes& scratch, size_t size) {
    if (scratch.size() < size) {
        scratch = schedule_.scratch(size);
    }
    return scratch.first(size);
}

MutableBytes PartialResult::work() {
    return work_ = work_.empty() ? room(own_work_, now_.size()) : work_;
}

void PartialResult::merge(int other, Range kept, std::optional<Range> given) {
    const MutableBytes result = part_of(work(), kept);
    const MutableBytes theirs = now_.data() == work_.data() ? room(incoming_, kept.size()) : result;
    if (given) {
        schedule_.start_send(other, part_of(now_, *given));
    }
    schedule_.receive_and_combine(other, theirs, op_, part_of(now_, kept), result);
    now_ = work_;
}

void PartialResult::reduce_pair(const ReductionTree& tree) {
    if (tree.twin() != Schedule::nobody) {
        tree.acts() ? merge(tree.twin(), {0, now_.size()}) : schedule_.send(tree.twin(), now_);
    }
}

void PartialResult::reduce(const ReductionTree& tree) {
    reduce_pair(tree);
    for (int bit = 1; tree.acts() && bit < tree.leaves(); bit *= 2) {
        if (!tree.collects_at(bit)) {
            schedule_.send(tree.partner_at(bit), now_);
            return;
        }
        merge(tree.partner_at(bit), {0, now_.size()});
    }
}

} // namespace barempi::mpi::coll
