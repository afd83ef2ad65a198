// For any number of ranks. Each collective is checked against what every rank can work out alone.
#include "check.h"

#include <algorithm>
#include <array>
#include <span>
#include <unistd.h>

namespace {

using Ints = std::vector<int>;

constexpr std::array counts{0, 1, 7, 600, 3'000};

/// Calls `body(count, in_place)` for each combination.
template <typename Body> void each_form(Body body) {
    for (int count : counts) {
        body(count, false);
        body(count, true);
    }
}

/// Blocks of the sizes that `count_for` gives, in reverse order and with a gap of -1 after each.
struct Layout {
    template <typename CountFor> explicit Layout(CountFor count_for) : sizes(size), offsets(size) {
        for (int index = size - 1; index >= 0; index--) {
            sizes[index] = count_for(index);
            offsets[index] = total;
            total += sizes[index] + 1;
        }
    }

    /// With `pattern(seed_for(index))` in each block, or only in block `only`.
    template <typename SeedFor> Ints filled(SeedFor seed_for, int only = -1) const {
        Ints buffer(total, -1);
        for (int index = 0; index < size; index++) {
            if (only < 0 || only == index) {
                std::ranges::copy(pattern(seed_for(index), sizes[index]), &buffer[offsets[index]]);
            }
        }
        return buffer;
    }

    Ints sizes;
    Ints offsets;
    int total = 0;
};

int itself(int index) {
    return index;
}

template <typename SeedFor> Ints joined(int count, SeedFor seed_for) {
    Ints all;
    for (int index = 0; index < size; index++) {
        std::ranges::copy(pattern(seed_for(index), count), std::back_inserter(all));
    }
    return all;
}

/// The sum of the patterns of the first `ranks` ranks, from element `first` on.
Ints sum_of(int ranks, int count, int first = 0) {
    Ints sum(count);
    for (int index = 0; index < count; index++) {
        sum[index] =
            static_cast<int>(1'000'003U * (ranks * (ranks - 1) / 2) + ranks * (first + index));
    }
    return sum;
}

} // namespace

CASE(no_rank_leaves_a_barrier_before_the_last_has_come) {
    for (int late = 0; late < size; late++) {
        MPI_Request request = MPI_REQUEST_NULL;
        int early_word = 0;
        if (rank == late && size > 1) {
            MPI_Irecv(nullptr, 0, MPI_INT, (late + 1) % size, 0, world, &request);
            usleep(20'000);
            MPI_Test(&request, &early_word, MPI_STATUS_IGNORE);
        }
        MPI_Barrier(world);
        if (rank == (late + 1) % size && size > 1) {
            MPI_Send(nullptr, 0, MPI_INT, late, 0, world);
        }
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK(early_word == 0);
    }
}

CASE(rooted_collectives_work_from_every_root) {
    for (int root = 0; root < size; root++) {
        each_form([&](int count, bool wish) {
            const bool in_place = wish && rank == root;
            const Ints mine = pattern(rank, count);
            Ints one = mine;
            MPI_Bcast(one.data(), count, MPI_INT, root, world);
            CHECK(one == pattern(root, count));

            Ints all =
                rank == root ? joined(count, [&](int) { return in_place ? root : 99; }) : Ints{};
            MPI_Gather(in_place ? MPI_IN_PLACE : mine.data(), count, MPI_INT, all.data(), count,
                       MPI_INT, root, world);
            CHECK(rank != root || all == joined(count, itself));
            MPI_Scatter(all.data(), count, MPI_INT, in_place ? MPI_IN_PLACE : one.data(), count,
                        MPI_INT, root, world);
            CHECK(one == mine);

            MPI_Reduce(in_place ? MPI_IN_PLACE : mine.data(), rank == root ? one.data() : nullptr,
                       count, MPI_INT, MPI_SUM, root, world);
            CHECK(rank != root || one == sum_of(size, count));
        });
    }
}

CASE(varying_blocks_land_in_their_places_and_nowhere_else) {
    each_form([](int count, bool wish) {
        const Layout layout([&](int index) { return index % 3 * count; });
        const int root = count % size;
        const int own = layout.sizes[rank];
        const Ints mine = pattern(rank, own);
        bool in_place = wish && rank == root;
        Ints all = layout.filled(itself, in_place ? rank : size);
        MPI_Gatherv(in_place ? MPI_IN_PLACE : mine.data(), own, MPI_INT, all.data(),
                    layout.sizes.data(), layout.offsets.data(), MPI_INT, root, world);
        CHECK(rank != root || all == layout.filled(itself));

        Ints one(own);
        MPI_Scatterv(all.data(), layout.sizes.data(), layout.offsets.data(), MPI_INT,
                     in_place ? MPI_IN_PLACE : one.data(), own, MPI_INT, root, world);
        CHECK(in_place || one == mine);

        all = layout.filled(itself, wish ? rank : size);
        MPI_Allgatherv(wish ? MPI_IN_PLACE : mine.data(), own, MPI_INT, all.data(),
                       layout.sizes.data(), layout.offsets.data(), MPI_INT, world);
        CHECK(all == layout.filled(itself));
    });
}

CASE(everyone_gathers_and_exchanges) {
    auto outgoing = [](int to) { return rank * 31 + to; };
    auto incoming = [](int from) { return from * 31 + rank; };
    each_form([&](int count, bool in_place) {
        const Ints mine = pattern(rank, count);
        Ints all = joined(count, [&](int) { return in_place ? rank : 99; });
        MPI_Allgather(in_place ? MPI_IN_PLACE : mine.data(), count, MPI_INT, all.data(), count,
                      MPI_INT, world);
        CHECK(all == joined(count, itself));

        Ints out = joined(count, outgoing);
        all = out;
        MPI_Alltoall(in_place ? MPI_IN_PLACE : out.data(), count, MPI_INT, all.data(), count,
                     MPI_INT, world);
        CHECK(all == joined(count, incoming));

        const Layout layout([&](int other) { return (rank + other) % 3 * count; });
        const int* sizes = layout.sizes.data();
        all = out = layout.filled(outgoing);
        MPI_Alltoallv(in_place ? MPI_IN_PLACE : out.data(), sizes, layout.offsets.data(), MPI_INT,
                      all.data(), sizes, layout.offsets.data(), MPI_INT, world);
        CHECK(all == layout.filled(incoming));

        Ints bytes = layout.offsets;
        std::ranges::for_each(bytes, [](int& offset) { offset *= sizeof(int); });
        const std::vector<MPI_Datatype> types(size, MPI_INT);
        all = out;
        MPI_Alltoallw(in_place ? MPI_IN_PLACE : out.data(), sizes, bytes.data(), types.data(),
                      all.data(), sizes, bytes.data(), types.data(), world);
        CHECK(all == layout.filled(incoming));
    });
}

CASE(sums_reach_everyone_whole_in_part_and_by_prefix) {
    auto run = [](int count, bool in_place) {
        Ints mine = pattern(rank, count);
        Ints result;
        auto input = [&] {
            result = in_place ? mine : Ints(mine.size(), -1);
            return in_place ? MPI_IN_PLACE : mine.data();
        };
        void* from = input();
        MPI_Allreduce(from, result.data(), count, MPI_INT, MPI_SUM, world);
        CHECK(result == sum_of(size, count));
        from = input();
        MPI_Scan(from, result.data(), count, MPI_INT, MPI_SUM, world);
        CHECK(result == sum_of(rank + 1, count));
        from = input();
        MPI_Exscan(from, result.data(), count, MPI_INT, MPI_SUM, world);
        CHECK(rank == 0 || result == sum_of(rank, count));

        const int share = count / size;
        from = input();
        MPI_Reduce_scatter_block(from, result.data(), share, MPI_INT, MPI_SUM, world);
        result.resize(share);
        CHECK(result == sum_of(size, share, rank * share));
        const Layout layout([&](int index) { return index % 2 * share; });
        from = input();
        MPI_Reduce_scatter(from, result.data(), layout.sizes.data(), MPI_INT, MPI_SUM, world);
        result.resize(layout.sizes[rank]);
        CHECK(result == sum_of(size, layout.sizes[rank], rank / 2 * share));
    };
    each_form(run);
    run(2'048 * size + 5, false); // Where MPI_Allreduce changes its method.
    run(2'048 * size + 5, true);
}

CASE(a_reduce_scatter_in_place_changes_only_its_result) {
    constexpr int share = 3;
    const Ints counts(size, share);
    for (int form = 0; form < 4; form++) {
        Ints data = pattern(rank, share * size);
        Ints expected = data;
        std::ranges::copy(sum_of(size, share, rank * share), expected.begin());
        MPI_Request request = MPI_REQUEST_NULL;
        int* both = data.data();
        form == 0   ? MPI_Reduce_scatter(MPI_IN_PLACE, both, counts.data(), MPI_INT, MPI_SUM, world)
        : form == 1 ? MPI_Reduce_scatter_block(MPI_IN_PLACE, both, share, MPI_INT, MPI_SUM, world)
        : form == 2 ? MPI_Ireduce_scatter(MPI_IN_PLACE, both, counts.data(), MPI_INT, MPI_SUM,
                                          world, &request)
                    : MPI_Ireduce_scatter_block(MPI_IN_PLACE, both, share, MPI_INT, MPI_SUM, world,
                                                &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK(data == expected);
    }
}

/// A long operand is read where its owner has it, or copied first if that would be slow. Which of
/// the two depends on how the ranks' buffers lie to each other.
CASE(long_sums_are_right_wherever_the_buffers_lie) {
    constexpr int page = 1'024;
    const int count = 3 * page * size + 1;
    Ints memory(2 * count + 64 * page);
    for (int shift = 0; shift < 64; shift += 3) {
        int* mine = &memory[count + rank % 2 * shift * page + rank % 3];
        std::ranges::copy(pattern(rank, count), mine);
        const std::span result(memory.data(), count);
        MPI_Allreduce(mine, result.data(), count, MPI_INT, MPI_SUM, world);
        CHECK(std::ranges::equal(result, sum_of(size, count)));
        std::ranges::fill(result, -1);
        MPI_Reduce(mine, result.data(), count, MPI_INT, MPI_SUM, shift % size, world);
        CHECK(rank != shift % size || std::ranges::equal(result, sum_of(size, count)));
        CHECK(std::ranges::equal(std::span(mine, count), pattern(rank, count)));
    }
}

CASE(every_rank_gets_the_same_bits_of_an_inexact_sum) {
    for (int count : {3, 1'024 * size + 1}) {
        std::vector<double> sums(count);
        std::ranges::generate(sums, [at = 0]() mutable { return 1.0 / (3 + 7 * rank + at++); });
        MPI_Allreduce(MPI_IN_PLACE, sums.data(), count, MPI_DOUBLE, MPI_SUM, world);
        std::vector<double> first = sums;
        MPI_Bcast(first.data(), count, MPI_DOUBLE, 0, world);
        CHECK(sums == first && sums[0] >= 1.0 / 3);
    }
}

int main(int argc, char** argv) {
    return run_case(argc, argv);
}
