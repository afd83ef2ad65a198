// Ranks onto nodes, which mpirun decides, and onto cores, which the proxy does.
#include "host/mpirun/layout.h"
#include "server/mpiproxy/failure.h"
#include "server/mpiproxy/placement.h"

#include <gtest/gtest.h>

namespace barempi::host {
namespace {

/// Three nodes of two cores each.
JobRequest job_of(std::initializer_list<std::optional<unsigned>> parts) {
    JobRequest job;
    job.nodes.resize(3);
    for (const auto& ranks : parts) {
        job.parts.push_back({{"program"}, ranks});
    }
    return job;
}

/// A digit for each rank: its node.
std::string nodes_of(const JobRequest& job, std::array<uint16_t, 3> machines = {}) {
    std::vector<wire::Welcome> facts(3);
    for (size_t node = 0; node < facts.size(); node++) {
        facts[node].cores = 2;
        facts[node].elf_machine = machines[node];
    }
    std::string digits;
    for (const wire::RankRun& run : lay_out(job, facts)) {
        digits.append(run.count, static_cast<char>('0' + run.node));
    }
    return digits;
}

TEST(Layout, FillsSlotsInOrderAndSharesOutTheRest) {
    EXPECT_EQ(nodes_of(job_of({std::nullopt})), "001122");
    EXPECT_EQ(nodes_of(job_of({3})), "001");
    EXPECT_EQ(nodes_of(job_of({8})), "00011122");
    JobRequest job = job_of({std::nullopt});
    job.nodes[0].target.slots = 3;
    job.cores_per_rank = 2;
    EXPECT_EQ(nodes_of(job), "00012");
}

TEST(Layout, ProgramsForSeveralMachinesEachFindTheirOwn) {
    JobRequest job = job_of({1, std::nullopt});
    job.parts[0].packed = std::make_shared<PackedProgram>(PackedProgram{7, 0, {}, {}});
    job.parts[1].packed = std::make_shared<PackedProgram>(PackedProgram{8, 0, {}, {}});
    EXPECT_EQ(nodes_of(job, {8, 7, 8}), "10022");
    EXPECT_EQ(nodes_of(job, {8, 8, 8}), "001122") << "for the plan to refuse";
}

TEST(Layout, RanksPerNodeGoRoundAndRound) {
    JobRequest job = job_of({7});
    job.ranks_per_node = 1;
    EXPECT_EQ(nodes_of(job), "0120120");
    job.parts[0].ranks.reset();
    job.ranks_per_node = 3;
    EXPECT_EQ(nodes_of(job), "000111222");
}

TEST(Layout, NodesStartedForTheJobAreAllUsed) {
    JobRequest job = job_of({4});
    std::ranges::for_each(job.nodes, [](JobNode& node) { node.is_private = true; });
    EXPECT_EQ(nodes_of(job), "0012");
}

TEST(Layout, ANativePartStaysOnTheHostAndAnOpenOneTakesWhatIsLeft) {
    JobRequest job = job_of({std::nullopt, 1, std::nullopt});
    job.parts[0].is_native = job.nodes[0].is_native = true;
    EXPECT_EQ(nodes_of(job), "01122");
}

TEST(Layout, RefusesMoreRanksThanANodeRuns) {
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

std::string main_cores(uint32_t ranks, uint32_t cores, uint32_t cores_per_rank = 0) {
    wire::Exec exec;
    exec.owner.job_id = 1;
    exec.nodes.resize(1);
    exec.programs.emplace_back().arguments = {"program"};
    exec.ranks = {{ranks, 0, 0}};
    exec.cores_per_rank = cores_per_rank;
    const proxy::Placement placement(exec, cores);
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
    EXPECT_THROW(main_cores(1, 2, 3), proxy::JobFailure);
    EXPECT_THROW(main_cores(129, 2), proxy::JobFailure);
}

} // namespace
} // namespace barempi::host
