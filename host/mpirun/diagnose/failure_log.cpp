#include "host/mpirun/diagnose/failure_log.h"

#include <cassert>

namespace barempi::host {

void FailureLog::record(Verdict verdict) {
    if (!verdict_) {
        verdict_ = std::move(verdict);
    } else if (!verdict_->ends_job && verdict.ends_job) {
        verdict_->ends_job = true;
        append(std::move(verdict.lines));
    }
}

bool FailureLog::record(const wire::RankEnded& rank, const Failure& failure, const JobNode& node,
                        const ExecPlan& plan, WaitReporter::Unwind unwind) {
    const uint32_t culprit = culprit_of(rank);
    if (ends_job() || (verdict_ && !failure.ends_job)) {
        // Ranks that disagree in a collective each fail, and the other's line is half the story.
        constexpr size_t most_placed = 8;
        const bool has_place = !rank.abort_reason.empty() && !rank.culprit.empty() &&
                               later_failures_.size() < most_placed;
        const Origin& origin = *plan.processes()[rank.rank].origin;
        later_failures_.emplace(
            culprit, failure.what + (has_place ? place_of(unwind(origin, rank.culprit[0])) : ""));
        return false;
    }
    record({failure.status,
            {fmt::format("{} on {}{}", plan.name_of(culprit), node.target.name, failure.what)},
            failure.ends_job});
    WaitReporter reporter(plan, std::move(unwind));
    if (!rank.sender.empty()) {
        append({fmt::format("  {} was receiving it", plan.name_of(rank.rank))});
        append(reporter.of_one(rank.sender[0]));
    } else if (!rank.culprit.empty()) {
        append(reporter.backtrace_of(rank.rank, rank.culprit[0]));
    }
    append(refusals_of(rank, node));
    return failure.ends_job;
}

void FailureLog::append(Words lines) {
    assert(verdict_);
    std::ranges::move(lines, std::back_inserter(verdict_->lines));
}

void FailureLog::summarize_later_failures(const ExecPlan& plan) {
    std::map<std::string, std::vector<uint32_t>> alike;
    for (const auto& [process, what] : later_failures_) {
        alike[what].push_back(process);
    }
    for (const auto& [process, what] : later_failures_) {
        if (alike[what].front() == process) {
            append({"after that, " + plan.name_of(alike[what]) + what});
        }
    }
}

} // namespace barempi::host
