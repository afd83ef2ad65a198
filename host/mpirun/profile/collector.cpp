#include "host/mpirun/profile/collector.h"

namespace barempi::host {

namespace launcher = formats::launcher;

void RecordingCollector::take(uint32_t process, uint16_t node, const launcher::Call& request) {
    if (const auto* more = std::get_if<launcher::Events>(&request)) {
        auto& events = events_[process];
        if (events.size() + more->events.size() <= launcher::most_events) {
            events.insert(events.end(), more->events.begin(), more->events.end());
        }
    } else if (const auto* summary = std::get_if<launcher::Summary>(&request)) {
        // A rank with several sessions in turn sends one after each.
        auto& recording = recordings_.ranks[process];
        auto events = std::move(recording.events);
        std::ranges::copy(events_[process], std::back_inserter(events));
        recording = {node, *summary, std::move(events)};
        events_.erase(process);
    }
}

Recordings RecordingCollector::finish(const ExecPlan& plan) {
    for (uint32_t process = 0; process < plan.processes().size(); process++) {
        recordings_.names.push_back(plan.name_of(process));
    }
    return std::move(recordings_);
}

} // namespace barempi::host
