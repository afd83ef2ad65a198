#include "libmpi/coll/reduce_scatter.h"

#include "libmpi/coll/pairwise_reduction.h"
#include "libmpi/coll/recursive_halving.h"

#include <ranges>

namespace barempi::mpi::coll {
namespace {

/// Calls `visit(index, overlap)` for each of the `count` ascending ranges that overlaps `wanted`.
template <typename RangeAt, typename Visit>
void for_each_overlap(int count, RangeAt range_at, Range wanted, Visit visit) {
    const auto all = std::views::iota(0, count);
    auto is_before = [&](int index) { return range_at(index).end <= wanted.begin; };
    for (auto index = static_cast<int>(std::ranges::partition_point(all, is_before) - all.begin());
         index < count && range_at(index).begin < wanted.end; index++) {
        const Range overlap{std::max(range_at(index).begin, wanted.begin),
                            std::min(range_at(index).end, wanted.end)};
        if (overlap.size() > 0) {
            visit(index, overlap);
        }
    }
}

/// The segment that has been reduced begins at `offset`.
template <typename Pieces>
void hand_out(Schedule& schedule, Pieces& pieces, size_t offset, Blocks in, MutableBytes out) {
    auto block_of = [&](int rank) {
        const uint64_t begin = address_of(in[rank].data()) - address_of(in[0].data());
        return Range{begin, begin + in[rank].size()};
    };
    auto piece_at = [&](int index) {
        const Range piece = pieces.piece(index);
        return Range{offset + piece.begin, offset + piece.end};
    };
    auto result_at = [&](Range range) {
        return part_of(pieces.result(), {range.begin - offset, range.end - offset});
    };
    const Range own = block_of(schedule.rank());
    for_each_overlap(pieces.piece_count(), piece_at, own, [&](int index, Range overlap) {
        const int holder = pieces.holder_of(index);
        const MutableBytes room =
            part_of(out, {overlap.begin - own.begin, overlap.end - own.begin});
        holder == schedule.rank() ? schedule.copy(result_at(overlap), room)
                                  : schedule.start_receive(holder, room);
    });
    const Range held = pieces.own_piece() >= 0 ? piece_at(pieces.own_piece()) : Range{};
    for_each_overlap(schedule.size(), block_of, held, [&](int rank, Range overlap) {
        schedule.start_send(rank == schedule.rank() ? Schedule::nobody : rank, result_at(overlap));
    });
    schedule.wait();
}

} // namespace

/// A result that lands at the start of `in` overwrites only segments that are done with.
void reduce_scatter_in_pieces(Schedule& schedule, const Reduction& op, Blocks in, MutableBytes out,
                              const ReductionPlan& plan) {
    auto run = [&](auto pieces) {
        for_each_segment(op, in.total_size(), plan.segment_size, [&](Range segment) {
            pieces.reduce(part_of(in[0], segment), {});
            hand_out(schedule, pieces, segment.begin, in, out);
        });
    };
    plan.pairwise_nodes ? run(PairwiseReduction(schedule, op, *plan.pairwise_nodes))
                        : run(RecursiveHalving(schedule, op, plan.cell_size));
}

} // namespace barempi::mpi::coll
