#include "host/mpirun/exec_plan.h"

#include "host/mpirun/layout.h"

namespace barempi::host {
namespace {

wire::Program describe(const Part& part, const JobNode& node, const wire::Welcome& facts) {
    using Source = wire::Program::Source;
    wire::Program program;
    program.arguments = part.command;
    if (part.is_native) {
        program.source = Source::host_file;
        program.path = part.host_path;
        program.directory = part.directory;
    } else if (std::ranges::find(facts.programs, part.name()) != facts.programs.end()) {
        program.source = Source::image;
        program.path = part.name();
    } else if (!part.packed) {
        throw Problem(*part.problem);
    } else if (part.packed->machine != facts.elf_machine) {
        throw Problem(status::not_runnable,
                      "{} is built for {}, but {} is {}; rebuild it with mpicc --board {}",
                      part.name(), machine_name(part.packed->machine), node.target.name,
                      machine_name(facts.elf_machine), facts.board);
    } else {
        program.hash = part.packed->hash;
        program.size = part.packed->size;
    }
    return program;
}

} // namespace

ExecPlan::ExecPlan(const JobRequest& job, const std::vector<wire::Welcome>& facts)
    : programs_(job.nodes.size()) {
    for (const JobNode& node : job.nodes) {
        common_.nodes.push_back(node.target.address);
    }
    common_.owner = job.owner;
    common_.owner.job_id = wire::random_value<uint64_t>() | 1;
    common_.token = wire::random_value<uint64_t>();
    common_.ranks = lay_out(job, facts);
    common_.cores_per_rank = job.cores_per_rank;
    common_.stack_size = job.stack_size;

    for (const wire::RankRun& run : common_.ranks) {
        world_size_ += run.count;
        programs_[run.node].resize(job.parts.size());
        wire::Program& program = programs_[run.node][run.program];
        if (program.arguments.empty()) {
            program = describe(job.parts[run.program], job.nodes[run.node], facts[run.node]);
            program.environment = job.environment;
        }
    }
}

std::optional<wire::Exec> ExecPlan::exec_for(uint16_t node) const {
    if (programs_[node].empty()) {
        return std::nullopt;
    }
    wire::Exec exec = common_;
    exec.node = node;
    exec.programs = programs_[node];
    return exec;
}

} // namespace barempi::host
