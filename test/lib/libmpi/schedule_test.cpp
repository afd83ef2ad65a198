// Each algorithm of each collective, at once and as a replayed schedule, under seeded reordering.
#include "libmpi/coll/allgather.h"
#include "libmpi/coll/bcast.h"
#include "libmpi/coll/intercomm.h"
#include "libmpi/coll/internal.h"
#include "libmpi/coll/scan.h"
#include "libmpi/comm_create/comm_dup.h"
#include "libmpi/comm_create/comm_split.h"
#include "test/lib/libmpi/fake/job.h"

#include <set>

namespace barempi::mpi::coll {
namespace {

using Values = std::vector<uint64_t>;

uint64_t value_of(int rank, size_t index, int round) {
    return (rank + 1) * 0x1'0000'0002ULL + index * 0x3'0000'0000ULL + round * 2ULL + 1;
}

/// A value is the map x -> a x + b, with b in its upper half. Composing two does not commute.
uint64_t compose(uint64_t first, uint64_t second) {
    const auto a = static_cast<uint32_t>(second);
    const uint32_t b = a * static_cast<uint32_t>(first >> 32) + static_cast<uint32_t>(second >> 32);
    return uint64_t{b} << 32 | static_cast<uint32_t>(a * static_cast<uint32_t>(first));
}

// NOLINTNEXTLINE(readability-non-const-parameter): MPI gives it these types.
void compose_all(void* in, void* inout, int* length, MPI_Datatype* /*type*/) {
    auto* out = static_cast<uint64_t*>(inout);
    std::transform(out, out + *length, static_cast<uint64_t*>(in), out,
                   [](uint64_t right, uint64_t left) { return compose(left, right); });
}

/// The buffers of one collective on one rank. `in` has a block for each rank.
struct Case {
    int rank, size;
    size_t block;
    bool commutes, is_even;
    int root;
    Values in = Values(block * size), out = Values(block * size);
    int round = 0;

    Reduction op() const {
        const Datatype* type = find_predefined(MPI_UINT64_T);
        return commutes ? Reduction{type->kernel_for(MPI_SUM), type, MPI_UINT64_T}
                        : Reduction{nullptr, type, MPI_UINT64_T, {compose_all, false}};
    }
    /// What the first `ranks` have at that index, combined.
    uint64_t reduced(int ranks, size_t index) const {
        uint64_t result = value_of(0, index, round);
        for (int other = 1; other < ranks; other++) {
            const uint64_t value = value_of(other, index, round);
            result = commutes ? result + value : compose(result, value);
        }
        return result;
    }
    Blocks blocks_of(Schedule& schedule, Values& values) const {
        if (is_even) {
            return Blocks::even(std::as_writable_bytes(std::span(values)), size);
        }
        const BlockList blocks = schedule.make_blocks(size);
        for (int other = 0; other < size; other++) {
            blocks[other] = std::as_writable_bytes(std::span(values).subspan(other * block, block));
        }
        return blocks;
    }
    Bytes all_in() const { return std::as_bytes(std::span(in)); }
    MutableBytes all_out() { return std::as_writable_bytes(std::span(out)); }

    void begin_round() {
        round++;
        for (size_t index = 0; index < in.size(); index++) {
            in[index] = value_of(rank, index, round);
        }
    }
};

using Expected = std::optional<uint64_t>;

/// `expected(case, index)` gives what `out` must hold there, if anything.
template <typename Build, typename Expect>
void check_case(Communicator& world, Case data, Build build, Expect expected) {
    auto check = [&] {
        for (size_t index = 0; index < data.out.size(); index++) {
            if (const Expected value = expected(data, index); value && data.out[index] != *value) {
                FAIL() << "index " << index << " of " << data.out.size() << ", round "
                       << data.round;
            }
        }
    };
    data.begin_round();
    Schedule immediate(world, Kind::reduce, nullptr);
    build(immediate, data);
    immediate.commit();
    check();

    Request request{};
    Schedule recorded(world, Kind::reduce, &request);
    build(recorded, data);
    recorded.commit();
    for (int play = 0; play < 2; play++) {
        data.begin_round();
        recorded.play();
        world.engine().progress.wait_for(request);
        EXPECT_EQ(request.error, MPI_SUCCESS);
        check();
    }
}

/// The two sizes of block are on either side of most thresholds in selection.cpp.
template <typename Build, typename Expect> void check_collective(Build build, Expect expected) {
    for (const int ranks : {1, 2, 3, 4, 7, 12, 34}) {
        fake::run_jobs(ranks,
                       ranks < 7    ? 6
                       : ranks < 34 ? 12
                                    : 3,
                       [&](Instance& instance, unsigned seed) {
                           Communicator& world = *instance.comm_world;
                           const int root = static_cast<int>(seed * 5 + ranks / 2) % ranks;
                           for (const size_t block : {3, ranks <= 7 ? 1'030 : 4'200 / ranks}) {
                               check_case(
                                   world,
                                   {world.rank(), ranks, block, seed % 6 < 4, seed % 5 < 3, root},
                                   build, expected);
                           }
                       });
    }
}

TEST(Schedule, Bcast) {
    check_collective(
        [](Schedule& schedule, Case& data) {
            schedule.copy(data.all_in(), data.all_out());
            bcast(schedule, data.all_out(), data.root);
        },
        [](const Case& data, size_t index) { return value_of(data.root, index, data.round); });
}

/// The choice takes these two only for much data on many nodes.
TEST(Schedule, PipelinedBcasts) {
    for (const bool is_chain : {false, true}) {
        check_collective(
            [&](Schedule& schedule, Case& data) {
                const NodeMap flat = NodeMap::flat(data.size);
                const Team all = Team::of_leaders(schedule, flat, data.root);
                schedule.copy(data.all_in(), data.all_out());
                is_chain
                    ? bcast_chain(schedule, Team::of_leaders(schedule, schedule.nodes(), data.root),
                                  Team::of_node(schedule, schedule.nodes(), data.root), 10'000,
                                  data.all_out())
                    : bcast_scatter_allgather(schedule, all, data.all_out());
            },
            [](const Case& data, size_t index) { return value_of(data.root, index, data.round); });
    }
}

TEST(Schedule, Gather) {
    check_collective(
        [](Schedule& schedule, Case& data) {
            const MutableBytes own = data.blocks_of(schedule, data.in)[data.rank];
            schedule.copy(own, data.blocks_of(schedule, data.out)[data.rank]);
            gather(schedule, data.rank == data.root ? data.all_out() : own, data.root);
        },
        [](const Case& data, size_t index) {
            const auto rank = static_cast<int>(index / data.block);
            return data.rank == data.root ? value_of(rank, index, data.round) : Expected();
        });
}

TEST(Schedule, Scatter) {
    check_collective(
        [](Schedule& schedule, Case& data) {
            schedule.copy(data.all_in(), data.all_out());
            const MutableBytes own = data.blocks_of(schedule, data.out)[data.rank];
            scatter(schedule, data.rank == data.root ? data.all_out() : own, data.root);
        },
        [](const Case& data, size_t index) {
            const bool is_own = static_cast<int>(index / data.block) == data.rank;
            return value_of(is_own ? data.root : data.rank, index, data.round);
        });
}

TEST(Schedule, RingAllgather) {
    check_collective(
        [](Schedule& schedule, Case& data) {
            const Blocks blocks = data.blocks_of(schedule, data.out);
            schedule.copy(data.blocks_of(schedule, data.in)[data.rank], blocks[data.rank]);
            allgather_ring(schedule, blocks);
        },
        [](const Case& data, size_t index) {
            return value_of(static_cast<int>(index / data.block), index, data.round);
        });
}

TEST(Schedule, Allgather) {
    check_collective(
        [](Schedule& schedule, Case& data) {
            const Blocks blocks = data.blocks_of(schedule, data.out);
            schedule.copy(data.blocks_of(schedule, data.in)[data.rank], blocks[data.rank]);
            allgather(schedule, blocks);
        },
        [](const Case& data, size_t index) {
            return value_of(static_cast<int>(index / data.block), index, data.round);
        });
}

uint64_t transposed(const Case& data, size_t index) {
    return value_of(static_cast<int>(index / data.block),
                    data.rank * data.block + index % data.block, data.round);
}

TEST(Schedule, Alltoall) {
    check_collective(
        [](Schedule& schedule, Case& data) {
            alltoall(schedule, data.blocks_of(schedule, data.in),
                     data.blocks_of(schedule, data.out));
        },
        transposed);
}

TEST(Schedule, AlltoallInPlace) {
    check_collective(
        [](Schedule& schedule, Case& data) {
            schedule.copy(data.all_in(), data.all_out());
            alltoall_in_place(schedule, data.blocks_of(schedule, data.out));
        },
        transposed);
}

TEST(Schedule, Reduce) {
    check_collective(
        [](Schedule& schedule, Case& data) {
            reduce(schedule, data.op(), data.all_in(), data.all_out(), data.root);
        },
        [](const Case& data, size_t index) {
            return data.rank == data.root ? data.reduced(data.size, index) : Expected();
        });
}

TEST(Schedule, Allreduce) {
    check_collective(
        [](Schedule& schedule, Case& data) {
            allreduce(schedule, data.op(), data.all_in(), data.all_out());
        },
        [](const Case& data, size_t index) { return data.reduced(data.size, index); });
}

TEST(Schedule, ReduceScatter) {
    check_collective(
        [](Schedule& schedule, Case& data) {
            reduce_scatter(schedule, data.op(), data.blocks_of(schedule, data.in),
                           data.blocks_of(schedule, data.out)[0]);
        },
        [](const Case& data, size_t index) {
            return index < data.block ? data.reduced(data.size, data.rank * data.block + index)
                                      : Expected();
        });
}

TEST(Schedule, ExclusiveScan) {
    check_collective(
        [](Schedule& schedule, Case& data) {
            scan_recursive_doubling(schedule, data.op(), data.all_in(), data.all_out(), false);
        },
        [](const Case& data, size_t index) {
            return data.rank > 0 ? data.reduced(data.rank, index) : Expected();
        });
}

TEST(Schedule, AReplayPacksAndUnpacksDataWithGapsAgain) {
    const auto every_other = std::make_shared<Datatype>(
        Layout::of({{0, 1, find_predefined(MPI_UINT64_T)->shared_from_this()}}).resized(0, 16));
    check_collective(
        [&](Schedule& schedule, Case& data) {
            const size_t count = data.in.size() / 2;
            const Bytes in = schedule.input(Buffer::of(data.in.data(), count, *every_other));
            allreduce(schedule, data.op(), in,
                      schedule.output(Buffer::of(data.out.data(), count, *every_other)));
        },
        [](const Case& data, size_t index) {
            const bool is_data = index % 2 == 0 && index + 1 < data.out.size();
            return is_data ? data.reduced(data.size, index) : 0;
        });
}

TEST(Schedule, NoRankLeavesABarrierBeforeAllHaveEntered) {
    constexpr int ranks = 33;
    std::array<int, 12> entered{};
    fake::run_jobs(ranks, entered.size(), [&](Instance& instance, unsigned seed) {
        entered.at(seed)++;
        Schedule schedule(*instance.comm_world, Kind::barrier);
        barrier(schedule);
        EXPECT_EQ(entered.at(seed), ranks);
    });
}

TEST(Schedule, ThePartsOfASplitAreOrderedByKeyAndWorkApart) {
    fake::run_jobs(7, 12, [](Instance& instance, unsigned /*seed*/) {
        const int rank = instance.comm_world->rank();
        const auto part = comm_split(*instance.comm_world, instance.context_ids, rank % 2, -rank);
        EXPECT_EQ(part->size(), rank % 2 == 0 ? 4 : 3);
        EXPECT_EQ(part->rank(), part->size() - 1 - rank / 2);
        int first = rank;
        Schedule schedule(*part, Kind::bcast);
        bcast(schedule, mutable_bytes_of(first), 0);
        EXPECT_EQ(first, 6 - rank % 2);
    });
}

/// Each part makes another number of communicators, so its ranks' serial numbers drift apart.
TEST(Schedule, NoTwoCommunicatorsOfARankHaveTheSameContext) {
    fake::run_jobs(6, 12, [](Instance& instance, unsigned /*seed*/) {
        Communicator& world = *instance.comm_world;
        std::set<ContextId> contexts{world.context, instance.comm_self->context};
        for (int round = 1; round < 5; round++) {
            const int color = world.rank() % round;
            auto made = comm_split(world, instance.context_ids, color, -world.rank());
            for (int copies = 0; copies <= color; copies++) {
                EXPECT_TRUE(contexts.insert(made->context).second);
                check_same(*made, static_cast<int64_t>(made->context), "the context");
                made = comm_dup(*made, instance.context_ids);
            }
        }
    });
}

} // namespace

} // namespace barempi::mpi::coll
