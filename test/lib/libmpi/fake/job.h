// Runs a job of many ranks in this process, each with an instance of the real libmpi.
#pragma once

#include "libmpi/base/call_state.h"
#include "libmpi/instance/instance.h"

#include <gtest/gtest.h>

namespace barempi::mpi::fake {

/// Deals the ranks to the nodes, `block` at a time.
inline std::vector<uint8_t> deal(int ranks, int nodes, int block) {
    std::vector<uint8_t> node_of_rank(ranks);
    for (int rank = 0; rank < ranks; rank++) {
        node_of_rank[rank] = rank / block % nodes;
    }
    return node_of_rank;
}

/// Runs `body(instance)` on every rank.
template <typename Body> void run_job(Network& network, Body body) {
    current_function = "a unit test";
    network.run([&](int rank) {
        Transport::Port port{network,
                             {.id = ProcessId{static_cast<uint32_t>(rank)},
                              .world_size = static_cast<uint32_t>(network.size()),
                              .node = static_cast<uint32_t>(network.node_of(rank)),
                              .node_of_rank = network.node_of_rank(),
                              .is_alone = true}};
        ErrorHandlers handlers;
        const auto instance = std::make_unique<Instance>(port, port.info, handlers);
        instance->add_user(MPI_THREAD_SINGLE);
        body(*instance);
        instance->remove_user();
    });
}

/// The first six seeds deal single ranks to 1, 2 and 3 nodes. Later ones deal blocks to more nodes,
/// or put each rank anywhere.
inline Cluster cluster_for(int ranks, unsigned seed) {
    std::mt19937 random(seed);
    Cluster cluster{deal(ranks, 1 + static_cast<int>(seed % 3), 1), seed % 2 == 0, seed % 5 != 1,
                    seed};
    if (seed >= 6 && seed % 4 == 3) {
        std::ranges::generate(cluster.node_of_rank, [&] { return random() % 5; });
    } else if (seed >= 6) {
        cluster.node_of_rank =
            deal(ranks, seed % 4 == 2 ? 3 : ranks, 1 + static_cast<int>(seed % 5));
    }
    return cluster;
}

/// Runs `body(instance, seed)` on every rank, once for each seed.
template <typename Body> void run_jobs(int ranks, unsigned seeds, Body body) {
    for (unsigned seed = 0; seed < seeds && !testing::Test::HasFailure(); seed++) {
        SCOPED_TRACE(testing::Message() << "seed " << seed << ", " << ranks << " ranks");
        Network network(cluster_for(ranks, seed));
        run_job(network, [&](Instance& instance) { body(instance, seed); });
    }
}

} // namespace barempi::mpi::fake
