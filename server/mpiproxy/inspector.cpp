#include "server/mpiproxy/inspector.h"

#include <cassert>

namespace barempi::proxy {
namespace {

/// A fault is a stack overflow if it lies within a page below the stack pointer, or not far above a
/// stack pointer that points at no memory.
bool is_stack_overflow(uint64_t address, const formats::ThreadView& thread) {
    const uint64_t above_floor = address - (thread.registers.stack - sys::page_size);
    return above_floor < (thread.stack_is_missing ? gib : sys::page_size);
}

} // namespace

wire::Quiescence Inspector::check_quiescence(bool job_is_idle) {
    // A rank that waits for memory may be able to go on by now. It is woken first, so that it does
    // not count as blocked.
    for (const auto& [number, rank] : ranks_.by_number()) {
        rank->wake_if_memory_changed(node_.core.resources().free_memory);
    }
    // This is read first. If the ranks are asleep, all that they wrote before they slept is then
    // visible to the reads below.
    const auto rest = node_.core.quiescent_epoch();
    wire::Quiescence quiescence{rest && job_is_idle && ranks_.is_idle(),
                                rest.value_or(0) + ranks_.visits()};
    for (const auto& [number, rank] : ranks_.by_number()) {
        const channel::RankState& state = rank->state();
        quiescence.is_quiescent &=
            rank->has_ended() || state.awaiting_proxy.load(std::memory_order_relaxed) == 0;
        quiescence.packets_taken += state.packets_taken.value();
        quiescence.idle_polls += state.idle_polls.value();
        rank->sample_polls();
    }
    return quiescence;
}

std::optional<wire::ToHost> Inspector::inspect_next() {
    assert(is_inspecting());
    const auto next = ranks_.by_number().lower_bound(next_rank_);
    if (next == ranks_.by_number().end()) {
        inspections_--;
        next_rank_ = 0;
        return wire::Inspected{};
    }
    next_rank_ = next->first + 1;
    if (next->second->is_reported) {
        return std::nullopt;
    }
    return next->second->view();
}

wire::RankEnded Inspector::report_ending(const Rank& rank) const {
    wire::RankEnded report = rank.report();
    sys::Ending& ending = report.ending;
    if (ending.cause == sys::Cause::exited && report.abort_reason.empty()) {
        return report;
    }
    report.culprit = rank.threads();
    if (ending.cause == sys::Cause::bad_address) {
        const Rank* sender = ranks_.in_slot(ending.address / sys::layout::process_size - 1);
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
