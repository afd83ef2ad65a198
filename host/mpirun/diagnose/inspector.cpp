#include "host/mpirun/diagnose/inspector.h"

#include <cassert>

namespace barempi::host {
namespace {

/// How long an inspection waits for the next rank's view before it reports without the rest.
constexpr Nanoseconds view_timeout = 2 * second;

} // namespace

Nanoseconds Inspector::step(bool host_is_working, Nanoseconds now) {
    if (now >= detector_.next_wave()) {
        detector_.begin_wave(broadcast_(wire::Check{}).size());
        if (host_is_working) {
            detector_.note_host_work();
        }
    }
    return std::min(detector_.next_wave(), inspection_ ? inspection_->deadline : never);
}

DeadlockDetector::Finding Inspector::take(const wire::Quiescence& answer, bool host_is_working,
                                          Nanoseconds now) {
    if (host_is_working) {
        detector_.note_host_work();
    }
    return detector_.take(answer, now);
}

void Inspector::inspect(std::optional<std::string> heading, Nanoseconds now) {
    inspection_ = {std::move(heading), now + view_timeout};
    for (const size_t node : broadcast_(wire::Inspect{})) {
        answers_owed_[node]++;
    }
}

void Inspector::take(const wire::RankView& view, Nanoseconds now) {
    if (inspection_) {
        inspection_->views[view.rank] = view;
        inspection_->deadline = now + view_timeout;
    }
}

void Inspector::note_inspected(size_t node) {
    answers_owed_[node] -= std::min(answers_owed_[node], 1U);
}

bool Inspector::has_report(Nanoseconds now) const {
    return inspection_ && (now >= inspection_->deadline ||
                           std::ranges::count(answers_owed_, 0U) == std::ssize(answers_owed_));
}

Inspector::Report Inspector::take_report(const ExecPlan& plan, WaitReporter::Unwind unwind) {
    assert(inspection_);
    Inspection inspection = *std::exchange(inspection_, std::nullopt);
    std::erase_if(inspection.views,
                  [&](const auto& view) { return plan.processes()[view.first].has_ended; });
    return {std::move(inspection.heading),
            WaitReporter(plan, std::move(unwind)).of_all(inspection.views)};
}

} // namespace barempi::host
