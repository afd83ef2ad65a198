// Runs a job of many ranks in this process, each with an instance of the real libmpi.
#pragma once

#include "libmpi/base/call_state.h"
#include "libmpi/instance/instance.h"

#include <gtest/gtest.h>

namespace barempi::mpi::fake {

/// Runs `body(instance, seed)` on every rank, once for each seed. The seeds vary the number of
/// nodes too, and whether ranks can read each other's memory.
template <typename Body> void run_jobs(int ranks, unsigned seeds, Body body) {
    for (unsigned seed = 0; seed < seeds && !testing::Test::HasFailure(); seed++) {
        Network network(seed, ranks);
        network.run([&](int rank) {
            SCOPED_TRACE(testing::Message()
                         << "seed " << seed << ", rank " << rank << " of " << ranks);
            current_function = "a unit test";
            Transport::Port port{network,
                                 {.id = ProcessId{static_cast<uint32_t>(rank)},
                                  .world_size = static_cast<uint32_t>(ranks),
                                  .node = static_cast<uint32_t>(network.node_of(rank)),
                                  .is_alone = true}};
            const auto instance = std::make_unique<Instance>(port, port.info, MPI_THREAD_SINGLE);
            instance->start();
            body(*instance, seed);
            instance->finish();
        });
    }
}

} // namespace barempi::mpi::fake
