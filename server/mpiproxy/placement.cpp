#include "server/mpiproxy/placement.h"

#include "server/mpiproxy/failure.h"

namespace barempi::proxy {
namespace {

void require(bool condition, const char* complaint) {
    if (!condition) {
        throw JobFailure(Reason::other, complaint);
    }
}

void check_program(const wire::Program& program) {
    size_t size = 0;
    for (const auto* list : {&program.arguments, &program.environment}) {
        for (const std::string& word : *list) {
            require(word.find('\0') == std::string::npos, "an argument holds a NUL");
            size += word.size() + 1;
        }
    }
    require(size <= wire::max_argument_bytes +
                        (program.inherits_environment ? wire::max_environment_bytes : 0),
            "arguments and variables exceed 256 KiB");
}

} // namespace

Placement::Placement(const wire::Exec& exec, const core::Resources& node) {
    require(exec.nodes.size() <= wire::max_nodes, "a job has at most 256 nodes");
    require(exec.node < exec.nodes.size() && exec.owner.job_id != 0, "the request is malformed");
    std::ranges::for_each(exec.programs, check_program);
    uint32_t end = 0;
    for (const wire::RankRun& run : exec.ranks) {
        const bool is_new = end >= static_cast<uint32_t>(exec.world.first);
        const bool is_ours = is_new && run.node == exec.node;
        require(run.node < exec.nodes.size() && (!is_new || run.program < exec.programs.size()),
                "the request is malformed");
        require(uint64_t{run.count} + (is_ours ? local_.size() : 0) <= channel::max_slots,
                "a node runs at most 128 ranks");
        require(!is_ours || !exec.programs[run.program].arguments.empty(), "a program has no name");
        for (uint32_t index = 0; is_ours && index < run.count; index++) {
            local_.push_back({end + index, run.program, {}});
        }
        end += run.count;
        runs_.push_back({end, run.node});
    }
    require(end > static_cast<uint32_t>(exec.world.first), "the request is malformed");
    require(end - static_cast<uint32_t>(exec.world.first) <= formats::most_ranks_per_world,
            "a node runs at most 128 ranks");
    if (exec.world.parent == formats::ProcessId::none) {
        require(!local_.empty(), "the job has no rank for this node");
        if (exec.bindings.empty()) {
            assign_cores(exec.cores_per_rank, node);
        } else {
            adopt_bindings(exec.bindings, node.cores);
        }
    }
}

void Placement::adopt_bindings(const std::vector<wire::CoreRange>& bindings, uint32_t core_count) {
    require(bindings.size() == local_.size(), "the request is malformed");
    for (size_t index = 0; index < local_.size(); index++) {
        const auto [first, count] = bindings[index];
        require(count > 0 && fits(first, count, core_count), "a rank is bound to a missing core");
        local_[index].cores = {first, count};
    }
}

/// The cores are cut into shares from the top. Core 0 has the servers and the interrupts, so a
/// share that is core 0 alone is the last to be dealt out.
///
/// Further threads of physical cores are used only by a job that has too few without them.
void Placement::assign_cores(uint32_t cores_per_rank, const core::Resources& node) {
    const auto ranks = static_cast<uint32_t>(local_.size());
    const uint32_t size =
        cores_per_rank != 0 ? cores_per_rank : std::max(node.whole_cores / ranks, 1U);
    if (size > node.cores) {
        throw JobFailure(Reason::other, "it has " + std::to_string(node.cores) +
                                            " cores, fewer than --cores-per-rank");
    }
    const uint32_t core_count = ranks * size <= node.whole_cores
                                    ? node.whole_cores
                                    : std::min(ranks * size + 1, node.cores);
    const uint32_t shares = std::min(core_count / size, ranks);
    const uint32_t lowest = core_count - shares * size;
    const uint32_t skipped = lowest == 0 && size == 1 ? 1 : 0;
    for (uint32_t index = 0; index < ranks; index++) {
        local_[index].cores = {lowest + (index + skipped) % shares * size, size};
    }
}

uint16_t Placement::node_of(uint32_t rank) const {
    return std::ranges::upper_bound(runs_, rank, {}, &Run::end)->node;
}

} // namespace barempi::proxy
