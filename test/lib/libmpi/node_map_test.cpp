// The maps of a communicator, beside plain tables.
#include "libmpi/comm/node_map.h"
#include "libmpi/comm/process_map.h"

#include <gtest/gtest.h>
#include <random>

namespace barempi::mpi {
namespace {

void check_map(const std::vector<uint8_t>& job_nodes) {
    SCOPED_TRACE(testing::PrintToString(job_nodes));
    const auto size = static_cast<int>(job_nodes.size());
    const NodeMap map(size, [&](int rank) { return job_nodes[rank]; });
    std::vector<uint8_t> seen;
    std::vector<int> sizes;
    for (int rank = 0; rank < size; rank++) {
        const auto node = std::ranges::find(seen, job_nodes[rank]) - seen.begin();
        if (node == std::ssize(seen)) {
            seen.push_back(job_nodes[rank]);
            sizes.push_back(0);
        }
        ASSERT_EQ(map.node_of(rank), node);
        ASSERT_EQ(map.local_rank_of(rank), sizes[node]);
        ASSERT_EQ(map.rank_at(static_cast<int>(node), sizes[node]++), rank);
        ASSERT_EQ(job_nodes[rank], job_nodes[rank & -map.alignment()]);
    }
    ASSERT_EQ(map.count(), std::ssize(seen));
    ASSERT_EQ(size % map.alignment(), 0);
    for (int node = 0, before = 0; node < map.count(); before += sizes[node++]) {
        ASSERT_EQ(map.ranks_before(node), before);
        ASSERT_EQ(map.size_of(node), sizes[node]);
    }
}

TEST(NodeMap, AgreesWithATableForEveryMappingOfUpToSevenRanksToThreeNodes) {
    for (int size = 1, mappings = 3; size <= 7; size++, mappings *= 3) {
        for (int mapping = 0; mapping < mappings; mapping++) {
            std::vector<uint8_t> job_nodes;
            for (int rank = 0, digits = mapping; rank < size; rank++, digits /= 3) {
                job_nodes.push_back(255 - digits % 3);
            }
            check_map(job_nodes);
        }
    }
}

TEST(NodeMap, AgreesWithATableForBlocksThatAreDealtInRounds) {
    std::mt19937 random(1);
    for (int trial = 0; trial < 300; trial++) {
        const unsigned block = 1 + random() % 8;
        const unsigned nodes = 1 + random() % 9;
        std::vector<uint8_t> job_nodes(1 + random() % 100);
        for (size_t rank = 0; rank < job_nodes.size(); rank++) {
            job_nodes[rank] = rank / block % nodes;
        }
        check_map(job_nodes);
    }
}

TEST(ProcessMap, GivesBackItsGroup) {
    for (const auto& ids :
         {std::vector<uint32_t>{}, {7}, {9, 2}, {1, 4, 7}, {8, 6, 4}, {1, 2, 4}}) {
        Group group(ids.size());
        std::ranges::transform(ids, group.begin(), [](uint32_t id) { return ProcessId{id}; });
        EXPECT_EQ(ProcessMap(group).group(), group);
    }
}

} // namespace

} // namespace barempi::mpi
