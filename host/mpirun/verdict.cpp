#include "host/mpirun/verdict.h"

#include "host/common/values.h"

#include <csignal>
#include <cstring>
#include <fmt/format.h>

namespace barempi::host {
namespace {

int status_for(int code) {
    return (code & 0xff) == 0 ? status::failed : code & 0xff;
}

Verdict crash(int signal, const std::string& who, const std::string& what) {
    const char* name = sigabbrev_np(signal);
    return {status::signalled + (signal & 0x7f),
            {fmt::format("{} {} ({})", who, what,
                         name ? fmt::format("SIG{}", name) : fmt::format("signal {}", signal))}};
}

Verdict judge_signal(int signal, const std::string& who) {
    switch (signal) {
    case SIGABRT:
        return crash(signal, who, "called abort");
    case SIGSEGV:
    case SIGBUS:
        return crash(signal, who, "crashed: bad address");
    case SIGILL:
        return crash(signal, who, "crashed: illegal instruction");
    case SIGFPE:
        return crash(signal, who, "crashed: division by zero or another arithmetic error");
    default:
        return crash(signal, who, "was ended by a signal");
    }
}

std::optional<Verdict> judge_exit(const wire::RankEnded& rank, const std::string& who) {
    using channel::Phase;
    if (rank.phase == Phase::aborted) {
        return Verdict{status_for(rank.code),
                       {rank.abort_reason.empty()
                            ? fmt::format("{} called MPI_Abort with code {}", who, rank.code)
                            : fmt::format("{}: {}", who, rank.abort_reason)}};
    }
    const int code = rank.ending.code != 0 ? rank.ending.code : rank.code;
    if (rank.phase == Phase::initialized) {
        return Verdict{status_for(code),
                       {fmt::format("{} returned {} without calling MPI_Finalize", who, code)}};
    }
    if (code == 0) {
        return std::nullopt;
    }
    return Verdict{status_for(code),
                   {fmt::format("{} returned {}", who, code)},
                   rank.phase != Phase::finalized};
}

std::optional<Verdict> judge_ending(const wire::RankEnded& rank, const std::string& who) {
    const sys::Ending& ending = rank.ending;
    auto fault = [&](int signal, const std::string& what) {
        return crash(signal, who,
                     fmt::format("crashed at instruction {:#x}: {}", ending.instruction, what));
    };
    switch (ending.cause) {
    case sys::Cause::exited:
        return judge_exit(rank, who);
    case sys::Cause::signalled:
        return judge_signal(ending.code, who);
    case sys::Cause::stack_overflow:
        return fault(SIGSEGV, "stack overflow; give it more with --stack");
    case sys::Cause::illegal_instruction:
        return fault(SIGILL, "illegal instruction");
    case sys::Cause::arithmetic:
        return fault(SIGFPE, "division by zero or another arithmetic error");
    case sys::Cause::breakpoint:
        return fault(SIGTRAP, "breakpoint");
    default:
        const bool in_alias = ending.address >= sys::layout::alias(0) &&
                              ending.address < sys::layout::alias(sys::alias_slots);
        return fault(
            SIGSEGV,
            fmt::format("bad address {:#x}{}", ending.address,
                        in_alias ? ", in another rank's memory; was a bad buffer sent?" : ""));
    }
}

const char* more_memory(const JobNode& node) {
    return node.is_private ? "give it more with --memory" : "use more nodes";
}

} // namespace

std::optional<Verdict> judge(const wire::RankEnded& rank, const std::string& name,
                             const JobNode& node) {
    auto verdict = judge_ending(rank, fmt::format("{} on {}", name, node.target.name));
    if (verdict && rank.refused_memory != 0) {
        verdict->lines.push_back(fmt::format(
            "before that, its node had too little memory for the {} that it asked for; {}",
            size_text(rank.refused_memory), more_memory(node)));
    }
    if (verdict && !rank.refused_calls.empty()) {
        verdict->lines.push_back(
            fmt::format("before that, it called what a node does not have: {}; --native has it",
                        fmt::join(rank.refused_calls, ", ")));
    }
    return verdict;
}

Verdict judge(const wire::Failed& failure, const JobNode& node, const wire::Welcome& facts,
              const JobRequest& job) {
    using Reason = wire::Failed::Reason;
    const std::string& name = node.target.name;
    const std::string& detail = failure.detail;
    switch (failure.reason) {
    case Reason::busy:
        return {status::failed,
                {fmt::format("{} is busy with a job of {}; wait, or end that job with --force",
                             name, detail)}};
    case Reason::replaced:
        return {status::failed, {fmt::format("{} has been taken over by {}", name, detail)}};
    case Reason::no_memory:
        return {
            status::failed,
            {fmt::format(
                "{} has too little memory ({}) for {}; {}, or use fewer ranks or a smaller --stack",
                name, size_text(facts.total_memory), detail, more_memory(node))}};
    case Reason::no_such_program:
        return {status::not_found,
                {fmt::format("{} has no program {} in its image", name, detail)}};
    case Reason::bad_program:
        return {status::not_runnable, {fmt::format("{} cannot run the program: {}", name, detail)}};
    case Reason::unreachable_peer: {
        const size_t other = std::strtoul(detail.c_str(), nullptr, 10);
        return {status::failed,
                {fmt::format("{} cannot reach {}, not even by way of mpirun", name,
                             other < job.nodes.size() ? job.nodes[other].target.name : detail)}};
    }
    default:
        return {status::failed, {fmt::format("{}: {}", name, detail)}};
    }
}

} // namespace barempi::host
