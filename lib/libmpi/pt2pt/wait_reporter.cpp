#include "libmpi/pt2pt/wait_reporter.h"

#include "libmpi/base/call_state.h"

namespace barempi::mpi {
namespace {

using formats::WaitReport;

bool is_collective(const Envelope& envelope) {
    return envelope.kind() == ContextKind::collective || envelope.kind() == ContextKind::subgroup;
}

WaitReport::Kind kind_of_wait(const Request& request) {
    return request.subject == Request::Subject::window      ? WaitReport::Kind::window
           : request.subject == Request::Subject::lock      ? WaitReport::Kind::lock
           : request.subject == Request::Subject::partition ? WaitReport::Kind::partition
           : is_collective(request.envelope)                ? WaitReport::Kind::collective
           : request.is_receive                             ? WaitReport::Kind::receive
                                                            : WaitReport::Kind::send;
}

} // namespace

void WaitReporter::show_asleep(const Request* subject, FunctionRef<void()> sleep) {
    auto* place = std::ranges::find(state_.sleeps, WaitReport::Kind::none, &WaitReport::kind);
    const bool is_shown = place != state_.sleeps.end() && current_function;
    if (is_shown) {
        describe(*place, subject);
    }
    sleep();
    if (is_shown) {
        place->kind = WaitReport::Kind::none;
    }
}

/// The longer a rank polls in vain, the less often it says for what.
void WaitReporter::note_idle_poll(const Request* subject) {
    state_.idle_polls.add();
    const uint32_t taken = state_.packets_taken.value();
    polls_in_a_row_ = std::exchange(taken_at_last_poll_, taken) == taken ? polls_in_a_row_ + 1 : 0;
    if (std::has_single_bit(polls_in_a_row_) || polls_in_a_row_ % 1024 == 1023) {
        describe(state_.poll, subject);
    }
    receiver_.refused_from = ProcessId::none;
}

void WaitReporter::describe(WaitReport& report, const Request* subject) const {
    const bool is_message = subject && (subject->peer || subject->is_receive);
    report.kind = is_message ? kind_of_wait(*subject) : WaitReport::Kind::other;
    report.peer = is_message && subject->peer ? subject->peer->process : ProcessId::none;
    report.tag = is_message ? subject->envelope.tag : 0;
    report.stack = address_of(__builtin_frame_address(0));
    const std::string_view function = current_function;
    report.function[function.copy(report.function.data(), report.function.size() - 1)] = '\0';
    names_.describe(is_message ? subject->comm : MPI_COMM_NULL, report);

    const UnexpectedMessage* unexpected = receiver_.matcher().oldest_message();
    const bool holds_one = unexpected && !is_collective(unexpected->envelope) &&
                           unexpected->envelope.kind() != ContextKind::partitioned;
    report.unexpected_from = holds_one ? unexpected->from->process : ProcessId::none;
    report.unexpected_tag = holds_one ? unexpected->envelope.tag : 0;
    report.refused_from = receiver_.refused_from;
}

} // namespace barempi::mpi
