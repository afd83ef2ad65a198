#include "libmpi/coll/allreduce.h"

#include "libmpi/coll/allgather.h"
#include "libmpi/coll/reduce_scatter.h"

namespace barempi::mpi::coll {
namespace {

/// Cuts the data into a block of whole elements for each rank.
Blocks split_evenly(Schedule& schedule, Bytes data, size_t unit) {
    const size_t count = data.size() / unit;
    const Blocks blocks = schedule.make_blocks(schedule.size());
    for (size_t part = 0; part < blocks.size(); part++) {
        const size_t begin = count * part / blocks.size() * unit;
        const size_t end = count * (part + 1) / blocks.size() * unit;
        blocks[part] = {const_cast<std::byte*>(data.data()) + begin, end - begin};
    }
    return blocks;
}

} // namespace

void allreduce_reduce_scatter_allgather(Schedule& schedule, const Reduction& op, Bytes in,
                                        MutableBytes out) {
    const Blocks results = split_evenly(schedule, out, op.type->size);
    reduce_scatter_pairwise(schedule, op, split_evenly(schedule, in, op.type->size),
                            results[schedule.rank()]);
    allgather_ring(schedule, results);
}

} // namespace barempi::mpi::coll
