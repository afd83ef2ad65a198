// Asks the nodes about their ranks: once a second whether all are blocked, to find deadlocks, and
// on demand where each rank is, for a wait report. It does no I/O of its own.
#pragma once

#include "host/mpirun/diagnose/deadlock_detector.h"
#include "host/mpirun/diagnose/wait_reporter.h"

namespace barempi::host {

class Inspector {
  public:
    /// Sends a message to every node that has ranks, and returns the numbers of those nodes.
    using Broadcast = std::function<std::vector<size_t>(const wire::ToNode&)>;

    struct Report {
        std::optional<std::string> heading; ///< As given to `inspect`.
        Words lines;
    };

    Inspector(size_t node_count, Broadcast broadcast)
        : broadcast_(std::move(broadcast)), answers_owed_(node_count) {}

    void start_deadlock_checks(Nanoseconds now) { detector_.start(now); }
    /// Begins a wave of deadlock checks if one is due, and returns when to call again. While
    /// `host_is_working` for a rank, the job is not deadlocked whatever the nodes say.
    Nanoseconds step(bool host_is_working, Nanoseconds now);
    DeadlockDetector::Finding take(const wire::Quiescence& answer, bool host_is_working,
                                   Nanoseconds now);
    /// How long the ranks had polled in vain when the last `polling` was found.
    Nanoseconds polled_for() const { return detector_.polled_for(); }

    /// Asks the nodes where their ranks are, in place of any inspection that is under way. A report
    /// without a heading is for the verdict of a job that is ending.
    void inspect(std::optional<std::string> heading, Nanoseconds now);
    void take(const wire::RankView& view, Nanoseconds now);
    /// Notes that a node has sent the views of all its ranks.
    void note_inspected(size_t node);

    bool is_inspecting() const { return inspection_.has_value(); }
    bool is_inspecting_for_verdict() const { return inspection_ && !inspection_->heading; }
    /// Whether an inspection has the answers of all nodes, or has waited long enough for them.
    bool has_report(Nanoseconds now) const;
    /// Ends the inspection, and describes the ranks from the answers that have come.
    Report take_report(const ExecPlan& plan, WaitReporter::Unwind unwind);

  private:
    struct Inspection {
        std::optional<std::string> heading;
        Nanoseconds deadline;
        WaitReporter::Views views{};
    };

    Broadcast broadcast_;
    DeadlockDetector detector_;
    std::optional<Inspection> inspection_;
    /// For each node, how many Inspect requests it has yet to answer in full.
    std::vector<unsigned> answers_owed_;
};

} // namespace barempi::host
