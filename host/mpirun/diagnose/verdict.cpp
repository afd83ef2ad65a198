#include "host/mpirun/diagnose/verdict.h"

#include "host/common/values.h"
#include "libplatform/fault_signal.h"

#include <csignal>
#include <cstring>
#include <fmt/format.h>

namespace barempi::host {
namespace {

int status_for(int code) {
    return (code & 0xff) == 0 ? status::failed : code & 0xff;
}

Failure crash(int signal, const std::string& what) {
    const char* name = sigabbrev_np(signal);
    return {status::signalled + (signal & 0x7f),
            fmt::format(" {} ({})", what,
                        name ? fmt::format("SIG{}", name) : fmt::format("signal {}", signal))};
}

Failure judge_signal(int signal) {
    switch (signal) {
    case SIGABRT:
        return crash(signal, "called abort");
    case SIGSEGV:
    case SIGBUS:
        return crash(signal, "crashed: bad address");
    case SIGILL:
        return crash(signal, "crashed: illegal instruction");
    case SIGFPE:
        return crash(signal, "crashed: division by zero or another arithmetic error");
    default:
        return crash(signal, "was ended by a signal");
    }
}

std::optional<Failure> judge_exit(const wire::RankEnded& rank) {
    using formats::Phase;
    if (rank.phase == Phase::aborted) {
        return Failure{status_for(rank.code),
                       rank.abort_reason.empty()
                           ? fmt::format(" called MPI_Abort with code {}", rank.code)
                           : ": " + rank.abort_reason};
    }
    const int code = rank.ending.code != 0 ? rank.ending.code : rank.code;
    if (rank.phase == Phase::initialized) {
        return Failure{status_for(code),
                       fmt::format(" returned {} without calling MPI_Finalize", code)};
    }
    if (code == 0) {
        return std::nullopt;
    }
    return Failure{status_for(code), fmt::format(" returned {}", code),
                   rank.phase != Phase::finalized};
}

const char* more_memory(const JobNode& node) {
    return node.is_private ? "give it more with --memory" : "use more nodes";
}

} // namespace

std::optional<Failure> failure_of(const wire::RankEnded& rank) {
    const sys::Ending& ending = rank.ending;
    auto fault = [&](const std::string& more = "") {
        return crash(sys::signal_for(ending),
                     fmt::format("crashed at instruction {:#x}: {}{}", ending.instruction,
                                 sys::describe(ending.cause), more));
    };
    switch (ending.cause) {
    case sys::Cause::exited:
        return judge_exit(rank);
    case sys::Cause::signalled:
        return judge_signal(ending.code);
    case sys::Cause::stack_overflow:
        return fault("; give it more with --stack");
    case sys::Cause::illegal_instruction:
    case sys::Cause::arithmetic:
    case sys::Cause::breakpoint:
        return fault();
    case sys::Cause::out_of_memory:
        return crash(sys::signal_for(ending),
                     fmt::format("has run out of memory: its node had none left when it "
                                 "first touched {:#x}, which --overcommit or MAP_NORESERVE "
                                 "had promised it",
                                 ending.address));
    default:
        break;
    }
    if (!rank.sender.empty()) {
        return crash(SIGSEGV,
                     fmt::format("sent from a bad address: not all of the buffer at {:#x} is there",
                                 ending.address));
    }
    const bool is_known = ending.address != sys::Ending::unknown_address;
    return fault(is_known ? fmt::format(" {:#x}", ending.address) : "");
}

Words refusals_of(const wire::RankEnded& rank, const JobNode& node) {
    Words lines;
    if (rank.ending.cause == sys::Cause::out_of_memory) {
        lines.emplace_back(more_memory(node));
    }
    if (rank.refused_memory != 0) {
        lines.push_back(fmt::format("before that, its node had too little memory for the {} that "
                                    "it asked for; {}, or --overcommit if it uses little of that",
                                    size_text(rank.refused_memory), more_memory(node)));
    }
    if (!rank.refused_calls.empty()) {
        lines.push_back(
            fmt::format("before that, it called what a node does not have: {}; --native has it",
                        fmt::join(rank.refused_calls, ", ")));
    }
    return lines;
}

Verdict judge(const wire::Failed& failure, const JobNode& node, const wire::Welcome& facts,
              const JobSpec& job) {
    using Reason = wire::Failed::Reason;
    const std::string& name = node.target.name;
    const std::string& detail = failure.detail;
    switch (failure.reason) {
    case Reason::busy:
        return {status::failed,
                {fmt::format("{} is busy with a job of {}; try again, or end that job with --force",
                             name, detail)}};
    case Reason::replaced:
        return {status::failed, {fmt::format("{} has been taken over by {}", name, detail)}};
    case Reason::no_memory:
        return {status::failed,
                {fmt::format("{} has too little memory ({}) for {}; {}, or use fewer ranks, a "
                             "smaller --stack, or --overcommit if they touch little of it",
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
