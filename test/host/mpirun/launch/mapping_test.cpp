// How mpirun maps ranks to nodes, and what it calls those nodes.
#include "host/mpirun/launch/mapping.h"

#include <gtest/gtest.h>

namespace barempi::host {
namespace {

/// Three nodes of two cores each.
JobSpec job_of(std::initializer_list<std::optional<unsigned>> apps) {
    JobSpec job;
    job.nodes.resize(3);
    for (const auto& ranks : apps) {
        job.apps.push_back({{"program"}, ranks});
    }
    return job;
}

/// A digit for each rank: its node.
std::string nodes_of(const JobSpec& job, std::array<uint16_t, 3> machines = {}) {
    std::vector<wire::Welcome> facts(3);
    for (size_t node = 0; node < facts.size(); node++) {
        facts[node].cores = 2;
        facts[node].elf_machine = machines[node];
    }
    std::string digits;
    for (const wire::RankRun& run : map_ranks(job, facts)) {
        digits.append(run.count, static_cast<char>('0' + run.node));
    }
    return digits;
}

TEST(Mapping, FillsSlotsInOrderAndSharesOutTheRest) {
    EXPECT_EQ(nodes_of(job_of({std::nullopt})), "001122");
    EXPECT_EQ(nodes_of(job_of({3})), "001");
    EXPECT_EQ(nodes_of(job_of({8})), "00011122");
    JobSpec job = job_of({std::nullopt});
    job.nodes[0].target.slots = 3;
    job.policy.cores_per_rank = 2;
    EXPECT_EQ(nodes_of(job), "00012");
}

TEST(Mapping, ProgramsForSeveralMachinesEachFindTheirOwn) {
    JobSpec job = job_of({1, std::nullopt});
    job.apps[0].packed = std::make_shared<PackedProgram>(PackedProgram{7, 0, {}, {}});
    job.apps[1].packed = std::make_shared<PackedProgram>(PackedProgram{8, 0, {}, {}});
    EXPECT_EQ(nodes_of(job, {8, 7, 8}), "10022");
    EXPECT_EQ(nodes_of(job, {8, 8, 8}), "001122") << "for the plan to refuse";
}

TEST(Mapping, RanksPerNodeGoRoundAndRound) {
    JobSpec job = job_of({7});
    job.policy.ranks_per_node = 1;
    EXPECT_EQ(nodes_of(job), "0120120");
    job.apps[0].ranks.reset();
    job.policy.ranks_per_node = 3;
    EXPECT_EQ(nodes_of(job), "000111222");
}

TEST(Mapping, NodesStartedForTheJobAreAllUsed) {
    JobSpec job = job_of({4});
    std::ranges::for_each(job.nodes, [](JobNode& node) { node.is_private = true; });
    EXPECT_EQ(nodes_of(job), "0012");
}

TEST(Mapping, ANativeAppStaysOnTheHostAndAnOpenOneTakesWhatIsLeft) {
    JobSpec job = job_of({std::nullopt, 1, std::nullopt});
    job.apps[0].is_native = job.nodes[0].is_native = true;
    EXPECT_EQ(nodes_of(job), "01122");
}

TEST(Mapping, NoNodeGetsMoreThanItsMaxSlots) {
    JobSpec job = job_of({9});
    job.nodes[0].target.max_slots = 2;
    job.nodes[1].target.max_slots = 3;
    EXPECT_EQ(nodes_of(job), "001112222");
    job.nodes[2].target.max_slots = 3;
    EXPECT_THROW(nodes_of(job), Problem);
}

TEST(Mapping, BusyNodesAreLeftOutOnlyIfTheJobStaysAsItWas) {
    auto beside_node_0 = [](std::optional<unsigned> ranks, const MappingPolicy& policy = {}) {
        JobSpec job = job_of({ranks});
        job.policy = policy;
        job.nodes[0].is_busy = true;
        return nodes_of(job);
    };
    EXPECT_EQ(beside_node_0(3), "112");
    EXPECT_EQ(beside_node_0(5), "");
    EXPECT_EQ(beside_node_0(std::nullopt), "");
    MappingPolicy policy;
    policy.mapping = RankOrder::by_node;
    EXPECT_EQ(beside_node_0(2, policy), "12");
    EXPECT_EQ(beside_node_0(3, policy), "");
    policy.set_map_by("ppr:3:node");
    EXPECT_EQ(beside_node_0(6, policy), "111222");
    EXPECT_EQ(beside_node_0(7, policy), "");
}

TEST(Mapping, AnIdleNodeOfAnotherMachineIsNoRoom) {
    JobSpec job = job_of({2});
    job.apps[0].packed = std::make_shared<PackedProgram>(PackedProgram{7, 0, {}, {}});
    job.nodes[0].is_busy = true;
    EXPECT_EQ(nodes_of(job, {7, 7, 8}), "11");
    EXPECT_EQ(nodes_of(job, {7, 8, 8}), "");
}

TEST(Mapping, RefusesMoreRanksThanANodeRuns) {
    EXPECT_EQ(nodes_of(job_of({384})).size(), 384);
    EXPECT_THROW(nodes_of(job_of({385})), Problem);
}

Words names_for(const Words& own) {
    std::vector<wire::Welcome> facts;
    for (const std::string& name : own) {
        facts.emplace_back().name = name;
    }
    return processor_names(facts);
}

TEST(ProcessorNames, DifferWhateverTheNodesCallThemselves) {
    EXPECT_EQ(names_for({"a", "b", "a"}), (Words{"a-0", "b", "a-2"}));
    EXPECT_EQ(names_for({"a", "a", "a-1"}), (Words{"a-0", "a-4", "a-1"}));
    const std::string start(61, 'x');
    EXPECT_EQ(names_for({start + "xxa", start + "xxb"}), (Words{start + "-0", start + "-1"}));
}

} // namespace
} // namespace barempi::host
