// Every reduction gives the bits of the one tree, whatever its size, its root and the nodes.
#include "libmpi/coll/reduce.h"
#include "libmpi/coll/reduce_scatter.h"
#include "libmpi/coll/selection.h"
#include "test/lib/libmpi/fake/job.h"

#include <numeric>

namespace barempi::mpi::coll {
namespace {

using Values = std::vector<uint64_t>;

/// It is neither commutative nor associative, so any other tree gives another result.
uint64_t mix(uint64_t left, uint64_t right) {
    return (std::rotl(left, 7) + 3 * right) * 0x9e3779b97f4a7c15;
}

void mix_all(const std::byte* left, const std::byte* right, std::byte* out, size_t size) {
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        const uint64_t mixed =
            mix(*load<uint64_t>({left, size}, at), *load<uint64_t>({right, size}, at));
        put({out + at, sizeof mixed}, bytes_of(mixed));
    }
}

Reduction mixing() {
    return {mix_all, find_predefined(MPI_UINT64_T), MPI_UINT64_T};
}

Values input_of(int rank, size_t count) {
    Values values(count);
    std::iota(values.begin(), values.end(), uint64_t(rank) << 32);
    return values;
}

/// The tree as the manual describes it.
Values expected_result(int ranks, size_t count) {
    std::vector<Values> level;
    level.reserve(ranks);
    for (int rank = 0; rank < ranks; rank++) {
        level.push_back(input_of(rank, count));
    }
    for (size_t pairs = ranks - std::bit_floor(level.size()); level.size() > 1;
         pairs = level.size() / 2) {
        for (size_t pair = 0; pair < pairs; pair++) {
            std::ranges::transform(level[pair], level[pair + 1], level[pair].begin(), mix);
            level.erase(level.begin() + static_cast<ptrdiff_t>(pair) + 1);
        }
    }
    return level[0];
}

MutableBytes memory_of(Values& values) {
    return std::as_writable_bytes(std::span(values));
}

/// Without a plan, the algorithms are those that selection.h chooses.
void check_reductions(Communicator& world, const Values& expected, int root,
                      const std::optional<ReductionPlan>& plan) {
    const int rank = world.rank();
    Schedule schedule(world, Kind::reduce, nullptr);
    Values in = input_of(rank, expected.size());
    Values out(rank == root ? in.size() : 0);
    plan ? reduce_scatter_gather(schedule, mixing(), memory_of(in), memory_of(out), root, *plan)
         : reduce(schedule, mixing(), memory_of(in), memory_of(out), root);
    EXPECT_TRUE(rank != root || out == expected);

    out = in;
    plan ? allreduce_reduce_scatter_allgather(schedule, mixing(), memory_of(out), memory_of(out),
                                              *plan)
         : allreduce(schedule, mixing(), memory_of(out), memory_of(out));
    EXPECT_TRUE(out == expected);

    // The blocks grow with the rank, and the first ones may be empty. The result is in place.
    auto start_of = [&](size_t of) { return in.size() * of * of / world.size() / world.size(); };
    const BlockList blocks = schedule.make_blocks(world.size());
    for (size_t other = 0; other < blocks.size(); other++) {
        blocks[other] = part_of(memory_of(in), {8 * start_of(other), 8 * start_of(other + 1)});
    }
    const MutableBytes own = memory_of(in).first(blocks[rank].size());
    plan ? reduce_scatter_in_pieces(schedule, mixing(), blocks, own, *plan)
         : reduce_scatter(schedule, mixing(), blocks, own);
    EXPECT_TRUE(std::ranges::equal(std::span(in).first(own.size() / 8),
                                   std::span(expected).subspan(start_of(rank), own.size() / 8)));
}

TEST(ReductionTree, EveryChoiceGivesItsBits) {
    for (const int ranks : {1, 2, 3, 6, 8, 12, 13, 20}) {
        for (const size_t count : {0, 5, 4'200}) {
            const Values expected = expected_result(ranks, count);
            fake::run_jobs(ranks, 14, [&](Instance& instance, unsigned seed) {
                check_reductions(*instance.comm_world, expected, static_cast<int>(seed) % ranks,
                                 {});
            });
        }
    }
}

TEST(ReductionTree, BothReduceScattersGiveItsBitsWithCellsAndSegmentsOfAnySize) {
    for (const int ranks : {2, 4, 7, 12, 24}) {
        const Values expected = expected_result(ranks, 101);
        fake::run_jobs(ranks, 12, [&](Instance& instance, unsigned seed) {
            Communicator& world = *instance.comm_world;
            const int root = static_cast<int>(seed) % ranks;
            const size_t segment_size = 20 + 90 * seed;
            const NodeMap nodes = world.nodes().count() > 1 ? world.nodes() : NodeMap::flat(ranks);
            check_reductions(world, expected, root, {{segment_size, nodes}});
            check_reductions(world, expected, root,
                             {{segment_size, {}, std::min(1 << seed % 4, ranks & -ranks)}});
        });
    }
}

} // namespace

} // namespace barempi::mpi::coll
