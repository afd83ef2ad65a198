// How the proxy binds its ranks to cores.
#include "server/mpiproxy/failure.h"
#include "server/mpiproxy/placement.h"

#include <gtest/gtest.h>

namespace barempi::proxy {
namespace {

std::string main_cores(uint32_t ranks, uint32_t cores, uint32_t cores_per_rank = 0,
                       const std::vector<wire::CoreRange>& bindings = {}) {
    wire::Exec exec;
    exec.owner.job_id = 1;
    exec.nodes.resize(1);
    exec.programs.emplace_back().arguments = {"program"};
    exec.ranks = {{ranks, 0, 0}};
    exec.cores_per_rank = cores_per_rank;
    exec.bindings = bindings;
    const Placement placement(exec, {cores, gib, gib});
    std::string digits;
    for (const auto& rank : placement.local()) {
        digits += static_cast<char>('0' + rank.cores.main());
    }
    return digits;
}

TEST(Placement, RanksFillTheSecondaryCoresFirst) {
    EXPECT_EQ(main_cores(1, 4), "3");
    EXPECT_EQ(main_cores(2, 4), "13");
    EXPECT_EQ(main_cores(3, 4), "123");
    EXPECT_EQ(main_cores(6, 4), "123012");
    EXPECT_EQ(main_cores(2, 1), "00");
    EXPECT_EQ(main_cores(2, 4, 1), "23");
    EXPECT_THROW(main_cores(1, 2, 3), JobFailure);
    EXPECT_THROW(main_cores(129, 2), JobFailure);
}

TEST(Placement, TakesTheCoresThatMpirunNamesIfTheNodeHasThem) {
    EXPECT_EQ(main_cores(2, 4, 0, {{1, 2}, {0, 1}}), "20");
    EXPECT_THROW(main_cores(2, 4, 0, {{1, 2}}), JobFailure);
    EXPECT_THROW(main_cores(1, 4, 0, {{3, 2}}), JobFailure);
    EXPECT_THROW(main_cores(1, 4, 0, {{3, 0}}), JobFailure);
}

} // namespace
} // namespace barempi::proxy
