// What the real collectives cost on a large simulated cluster: steps, bytes through each card,
// memory, and simulated time beside other calls that give the same result.
#include "libmpi/coll/internal.h"
#include "libmpi/comm_create/comm_dup.h"
#include "libmpi/comm_create/comm_split.h"
#include "libmpi/rma/window.h"
#include "test/lib/libmpi/fake/job.h"
#include "test/lib/libmpi/scale/heap_use.h"

#include <numeric>

namespace barempi::mpi::coll {
namespace {

using fake::Network;

struct Cost : Network::Traffic {
    size_t most_heap = 0; ///< That any rank has held at once, beyond what it had before.
    size_t most_kept = 0; ///< And that any still holds.
};

/// One rank's part in measuring collectives. Its bytes are all equal to its rank's lowest.
class Probe {
  public:
    Probe(Network& network, Instance& own, std::map<std::string, Cost>& costs)
        : instance(own), world(*own.comm_world), network_(network), costs_(costs) {}

    /// Runs `work(schedule)` on all ranks from the same moment on.
    template <typename Work> void measure(const std::string& name, Work work) {
        Cost& cost = costs_[name];
        network_.line_up(world.rank());
        fake::HeapUse& heap = fake::heap_use();
        const size_t before = heap.peak = heap.now;
        {
            Schedule schedule(world, Kind::reduce, nullptr);
            work(schedule);
            schedule.check();
            instance.engine.flush();
        }
        static_cast<Network::Traffic&>(cost) = network_.line_up(world.rank());
        cost.most_heap = std::max(cost.most_heap, heap.peak - before);
        cost.most_kept = std::max(cost.most_kept, std::max(heap.now, before) - before);
    }

    /// The first runs make the connections, and get their eager credit.
    template <typename Work> void measure_warm(const std::string& name, Work work) {
        measure("cold " + name, work);
        measure("second " + name, work);
        measure(name, work);
    }

    std::vector<std::byte> own_bytes(size_t size) const {
        return std::vector(size, std::byte(world.rank()));
    }
    std::byte sum() const { return std::byte(uint64_t(world.size()) * (world.size() - 1) / 2); }

    Instance& instance;
    Communicator& world;

  private:
    Network& network_;
    std::map<std::string, Cost>& costs_;
};

template <typename Body> std::map<std::string, Cost> costs_on(int nodes, int per_node, Body body) {
    std::map<std::string, Cost> costs;
    Network network({fake::deal(nodes * per_node, nodes, per_node)});
    fake::run_job(network, [&](Instance& instance) {
        Probe probe(network, instance, costs);
        body(probe);
    });
    for (const auto& [name, cost] : costs) {
        testing::Test::RecordProperty(
            std::to_string(nodes) + "x" + std::to_string(per_node) + " " + name,
            (testing::Message() << cost.time / 1000 << " us, " << cost.most_packets << " packets, "
                                << cost.most_bytes_in << " in, " << cost.most_bytes_out << " out, "
                                << cost.most_heap << " heap, " << cost.most_kept << " kept")
                .GetString());
    }
    return costs;
}

Reduction byte_sum() {
    const Datatype* type = find_predefined(MPI_UINT8_T);
    return {type->kernel_for(MPI_SUM), type, MPI_UINT8_T};
}

bool is_all(Bytes bytes, std::byte value) {
    return bytes.empty() ||
           (bytes[0] == value && std::memcmp(&bytes[0], &bytes[0] + 1, bytes.size() - 1) == 0);
}

bool counts_up(Blocks blocks) {
    for (int rank = 0; rank < blocks.count(); rank++) {
        if (!is_all(blocks[rank], std::byte(rank))) {
            return false;
        }
    }
    return true;
}

/// `size` is that of the whole data, and a multiple of the ranks unless it is less.
void measure_whole(Probe& probe, size_t size, const std::string& suffix, bool is_warm) {
    const int root = probe.world.size() / 3;
    const bool is_root = probe.world.rank() == root;
    const std::byte own{static_cast<uint8_t>(probe.world.rank())};
    std::vector<std::byte> data(size);
    auto measure = [&](const char* name, auto work) {
        auto afresh = [&](Schedule& schedule) {
            std::ranges::fill(data, own);
            work(schedule);
        };
        is_warm ? probe.measure_warm(name + suffix, afresh) : probe.measure(name + suffix, afresh);
    };
    measure("bcast", [&](Schedule& schedule) { bcast(schedule, data, root); });
    EXPECT_TRUE(is_all(data, std::byte(root)));
    measure("allreduce", [&](Schedule& schedule) { allreduce(schedule, byte_sum(), data, data); });
    EXPECT_TRUE(is_all(data, probe.sum()));
    measure("reduce", [&](Schedule& schedule) {
        reduce(schedule, byte_sum(), data, is_root ? MutableBytes(data) : MutableBytes(), root);
    });
    EXPECT_TRUE(is_all(data, is_root ? probe.sum() : own));
    if (size % probe.world.size() != 0) {
        return;
    }
    const Blocks blocks = Blocks::even(data, probe.world.size());
    measure("reduce_scatter",
            [&](Schedule& schedule) { reduce_scatter(schedule, byte_sum(), blocks, blocks[0]); });
    EXPECT_TRUE(is_all(blocks[0], probe.sum()));
    measure("allgather", [&](Schedule& schedule) { allgather(schedule, blocks); });
    EXPECT_TRUE(counts_up(blocks));
    const MutableBytes rooted = is_root ? blocks.whole() : blocks[0];
    measure("gather", [&](Schedule& schedule) { gather(schedule, rooted, root); });
    EXPECT_TRUE(!is_root || counts_up(blocks));
    measure("scatter", [&](Schedule& schedule) { scatter(schedule, rooted, root); });
    EXPECT_TRUE(is_all(rooted, std::byte(root)));
}

/// Returns the heap that the result of a split holds.
size_t measure_making(Probe& probe) {
    std::shared_ptr<Communicator> copy;
    std::shared_ptr<Communicator> row;
    probe.measure_warm("barrier", [](Schedule& schedule) { barrier(schedule); });
    probe.measure("dup", [&](Schedule& /*schedule*/) {
        copy = comm_dup(probe.world, probe.instance.context_ids);
    });
    probe.measure("split", [&](Schedule& /*schedule*/) {
        row = comm_split(probe.world, probe.instance.context_ids, probe.world.rank() % 2, 0);
    });
    EXPECT_EQ(row->rank(), probe.world.rank() / 2);
    EXPECT_EQ(row->nodes().count(), probe.world.nodes().count());
    const size_t with_row = fake::heap_use().now;
    row.reset();
    return with_row - fake::heap_use().now;
}

TEST(Scale, CollectivesOf16384RanksOn256NodesAreBounded) {
    constexpr size_t size = 32 * kib;
    constexpr size_t steps = 14; // lg p
    size_t heap_at_start = 0;
    auto costs = costs_on(256, 64, [&](Probe& probe) {
        heap_at_start = std::max(heap_at_start, fake::heap_use().now);
        probe.measure_warm("barrier", [](Schedule& schedule) { barrier(schedule); });
        measure_whole(probe, 8, " short", false);
        measure_whole(probe, size, "", false);
    });
    EXPECT_LT(heap_at_start, 160 * kib);
    for (const auto& [name, cost] : costs) {
        SCOPED_TRACE(name);
        const size_t bytes = name.ends_with("short") || name.ends_with("barrier") ? 8 : size;
        EXPECT_LE(cost.most_packets, 20 * steps);
        EXPECT_LE(cost.time, 3 * steps * fake::model::latency + fake::model::card_time(10 * bytes));
        EXPECT_LE(cost.most_bytes_in, 2 * bytes + 16 * kib);
        // The root of a broadcast this short sends it to a node in each of 8 steps.
        EXPECT_LE(cost.most_bytes_out, (name == "bcast" ? 8 : 2) * bytes + 16 * kib);
        // Much of this is set aside for the eager credit of new peers, and has a bound of its own.
        EXPECT_LE(cost.most_heap, 8 * bytes + 64 * kib);
    }
}

TEST(Scale, MakingACommunicatorTakesLogarithmicStepsAndKeepsNoMemoryForEachRank) {
    size_t kept_by_split = 0;
    auto costs = costs_on(128, 32, [&](Probe& probe) {
        const size_t kept = measure_making(probe);
        kept_by_split = std::max(kept, kept_by_split);
    });
    for (const char* name : {"dup", "split"}) {
        EXPECT_LE(costs[name].most_packets, 16 * 12) << name;
    }
    EXPECT_LE(costs["dup"].most_kept, 8 * kib);
    EXPECT_LE(kept_by_split, 4 * kib);
}

TEST(Scale, MakingAWindowTakesLogarithmicStepsAndKeepsNoMemoryForEachRank) {
    size_t most_kept = 0;
    auto costs = costs_on(128, 32, [&](Probe& probe) {
        Instance& instance = probe.instance;
        std::optional<rma::Window> window;
        int own = -1;
        probe.measure_warm("barrier", [](Schedule& schedule) { barrier(schedule); });
        probe.measure("window", [&](Schedule& /*schedule*/) {
            window.emplace(comm_dup(probe.world, instance.context_ids), MPI_WIN_FLAVOR_CREATE,
                           instance.launcher, instance.rma_dispatcher);
            window->open(&own, sizeof own, sizeof own);
            window->expose();
        });
        const int rank = probe.world.rank();
        const int opposite = probe.world.size() - 1 - rank;
        window->epochs.fence(0);
        window->origin.access_small(window->target(opposite), {MPI_REPLACE}, {0, sizeof rank},
                                    bytes_of(rank), {});
        window->epochs.fence(0);
        EXPECT_EQ(own, opposite);
        window->close();
        const size_t with_window = fake::heap_use().now;
        window.reset();
        most_kept = std::max(most_kept, with_window - fake::heap_use().now);
    });
    EXPECT_LE(costs["window"].most_packets, 16 * 12);
    EXPECT_LE(most_kept, 16 * kib); // Most of that is about the 32 neighbours.
}

TEST(Scale, AnAllToAllHasFewMessagesUnderWay) {
    for (const size_t block : {4, 128}) {
        auto costs = costs_on(16, 16, [&](Probe& probe) {
            std::vector<std::byte> data = probe.own_bytes(block * probe.world.size());
            std::vector<std::byte> in(data.size());
            const Blocks received = Blocks::even(in, probe.world.size());
            probe.measure_warm("alltoall", [&](Schedule& schedule) {
                alltoall(schedule, Blocks::even(data, schedule.size()), received);
            });
            EXPECT_TRUE(counts_up(received));
        });
        EXPECT_LE(costs["alltoall"].most_heap, 64 * kib);
        EXPECT_LE(costs["alltoall"].most_packets, block == 4 ? 4 * 8 : 2 * 256 + 64);
    }
}

TEST(Scale, TheDataOfAnAllreduceEntersANodeTwiceAtMostAndThatOfABroadcastOnce) {
    constexpr size_t size = 256 * kib;
    for (const int nodes : {2, 4, 16, 64}) {
        auto costs = costs_on(nodes, 4, [](Probe& probe) { measure_whole(probe, size, "", true); });
        EXPECT_LE(costs["allreduce"].most_bytes_in, 2 * size + size / 16) << nodes;
        EXPECT_LE(costs["bcast"].most_bytes_in, size + size / 16) << nodes;
    }
}

/// These are the guidelines of Träff, Gropp and Thakur's "Self-consistent MPI performance". A
/// call may take a fifth longer, and one latency for which the sender of a long message waits.
TEST(Scale, NoCollectiveIsSlowerThanOtherCallsThatGiveTheSameResult) {
    const std::vector<std::pair<std::string, std::vector<std::string>>> guidelines{
        {"allreduce", {"reduce", "bcast"}},
        {"allreduce", {"reduce_scatter", "allgather"}},
        {"reduce", {"allreduce"}},
        {"reduce", {"reduce_scatter", "gather"}},
        {"reduce_scatter", {"allreduce"}},
        {"reduce_scatter", {"reduce", "scatter"}},
        {"bcast", {"scatter", "allgather"}},
        {"bcast", {"allreduce"}},
        {"gather", {"allgather"}},
        {"gather", {"reduce"}},
        {"scatter", {"bcast"}},
        {"allgather", {"gather", "bcast"}},
        {"allgather", {"allreduce"}},
        {"barrier", {"allreduce"}}};
    for (const auto& [nodes, per_node] :
         {std::pair{2, 1}, {2, 4}, {3, 4}, {4, 4}, {8, 1}, {8, 3}, {5, 6}, {16, 8}, {64, 4}}) {
        for (const size_t block : {8, 256, 2'048, 16'384}) {
            const size_t size = std::min(block * nodes * per_node, mib);
            auto costs = costs_on(nodes, per_node, [&](Probe& probe) {
                probe.measure_warm("barrier", [](Schedule& schedule) { barrier(schedule); });
                measure_whole(probe, size, "", true);
            });
            for (const auto& [call, others] : guidelines) {
                Nanoseconds time = 0;
                for (const std::string& other : others) {
                    time += costs.at(other).time;
                }
                EXPECT_LE(costs.at(call).time, time + time / 5 + fake::model::latency)
                    << call << " against " << others[0] << ", " << size << " bytes on " << nodes
                    << " nodes of " << per_node;
            }
        }
    }
}

} // namespace

} // namespace barempi::mpi::coll
