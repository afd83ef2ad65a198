// Builds the job's verdict from all that goes wrong. The first failure gives the exit status and is
// told in full. Those that follow it are mostly its consequences, and get one line for each kind.
#pragma once

#include "host/mpirun/diagnose/verdict.h"
#include "host/mpirun/diagnose/wait_reporter.h"

namespace barempi::host {

class FailureLog {
  public:
    bool has_verdict() const { return verdict_.has_value(); }
    /// Whether a failure has been recorded that ends the job.
    bool ends_job() const { return verdict_ && verdict_->ends_job; }
    Verdict verdict() const { return verdict_.value_or(Verdict{}); }

    /// The first verdict stands. If it let the job go on, the lines of the one that then ends the
    /// job are added to it.
    void record(Verdict verdict);
    /// Records the failure of a rank on `node`, with a backtrace if it is among the first. Returns
    /// whether it is this failure that ends the job.
    bool record(const wire::RankEnded& rank, const Failure& failure, const JobNode& node,
                const ExecPlan& plan, WaitReporter::Unwind unwind);
    /// Adds lines to a verdict that has been recorded.
    void append(Words lines);
    /// Adds the lines for the later failures, once the job is ending.
    void summarize_later_failures(const ExecPlan& plan);

    /// The process that is at fault: the sender, if the rank crashed on another's send buffer.
    static uint32_t culprit_of(const wire::RankEnded& rank) {
        return rank.sender.empty() ? rank.rank : rank.sender[0].rank;
    }

  private:
    std::optional<Verdict> verdict_;
    std::map<uint32_t, std::string> later_failures_; // By process.
};

} // namespace barempi::host
