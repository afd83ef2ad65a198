// What a job tells mpirun about its ranks: whether they move, where they are, and how they ended.
#include "server/mpiproxy/job.h"

namespace barempi::proxy {
namespace {

/// The thread has used the memory at or just below its stack pointer, and found none.
bool is_stack_overflow(uint64_t address, const core::ThreadView& thread) {
    const uint64_t above_floor = address - (thread.registers.stack - sys::page_size);
    return above_floor < (thread.stack_is_missing ? gib : sys::page_size);
}

} // namespace

void Rank::sample_polls() {
    poll_samples_ = {poll_samples_[1], {state().idle_polls.value(), state().packets_taken.value()}};
}

wire::RankView Rank::view() const {
    using Need = wire::RankView::Need;
    wire::RankView view{number(), state().phase};
    if (state().awaiting_proxy.load(std::memory_order_relaxed) != 0) {
        view.need = input_wanted_ > 0 ? Need::input : Need::host;
    }
    if (state().idle_polls.value() != poll_samples_[0].polls &&
        state().packets_taken.value() == poll_samples_[1].packets) {
        view.poll = state().poll;
    }
    std::ranges::copy_if(state().sleeps, std::back_inserter(view.sleeps),
                         [](const auto& wait) { return wait.kind != channel::Wait::Kind::none; });
    view.threads = node_.core.inspect(slot_);
    return view;
}

void Job::take(const wire::Check& /*message*/) {
    // A rank that can go on must not look as if it were at rest.
    for (const auto& [number, rank] : crew_.by_number()) {
        rank->nudge(node_.core.resources().free_memory);
    }
    // Before all else that is read: what a rank did before it came to rest is then in plain sight.
    const auto rest = node_.core.rest();
    wire::Standing standing{rest && !launch_ && crew_.is_idle() && peers_.is_idle(),
                            rest.value_or(0) + crew_.visits()};
    for (const auto& [number, rank] : crew_.by_number()) {
        const channel::RankState& state = rank->state();
        standing.is_still &=
            rank->has_ended() || state.awaiting_proxy.load(std::memory_order_relaxed) == 0;
        standing.packets_taken += state.packets_taken.value();
        standing.idle_polls += state.idle_polls.value();
        rank->sample_polls();
    }
    tell(session_, standing);
}

void Job::take(const wire::Inspect& /*message*/) {
    inspections_++;
}

/// One rank at a time, so that the links keep going.
void Job::inspect_next() {
    const auto next = crew_.by_number().lower_bound(next_inspected_);
    if (next == crew_.by_number().end()) {
        tell(session_, wire::Inspected{});
        inspections_--;
        next_inspected_ = 0;
        return;
    }
    next_inspected_ = next->first + 1;
    if (!next->second->is_reported) {
        tell(session_, next->second->view());
    }
}

wire::RankEnded Job::last_report(const Rank& rank) {
    wire::RankEnded report = rank.report();
    sys::Ending& ending = report.ending;
    if (ending.cause == sys::Cause::exited && report.abort_reason.empty()) {
        return report;
    }
    report.culprit = node_.core.inspect(rank.slot());
    if (ending.cause == sys::Cause::bad_address) {
        const Rank* sender = crew_.in_slot(ending.address / sys::layout::process_size - 1);
        if (sender && rank.state().pulled_address != 0) {
            report.sender = {sender->view()};
            ending.address = rank.state().pulled_address;
        } else if (!report.culprit.empty() &&
                   is_stack_overflow(ending.address, report.culprit[0])) {
            ending.cause = sys::Cause::stack_overflow;
        }
    }
    const std::string why = ending.cause == sys::Cause::exited
                                ? report.abort_reason
                                : std::string(sys::describe(ending.cause));
    node_.settings.note("rank " + std::to_string(report.rank) + " has stopped: " + why + "\n");
    return report;
}

} // namespace barempi::proxy
