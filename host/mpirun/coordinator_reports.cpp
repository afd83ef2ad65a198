// How the Coordinator finds out what has gone wrong with ranks, and where they are.
#include "host/mpirun/coordinator.h"

namespace barempi::host {
namespace {

/// After a rank fails: time for the others to print why, as they often do before they follow it.
constexpr Nanoseconds grace = 250 * millisecond;
/// For the next word of where the ranks are.
constexpr Nanoseconds inquiry_patience = 2 * second;

void append(Words& lines, Words more) {
    std::ranges::move(more, std::back_inserter(lines));
}

} // namespace

Whereabouts Coordinator::whereabouts() {
    return {*plan_, std::bind_front(&Surroundings::unwind, &surroundings_)};
}

/// The first failure is told in full. So is the one that ends a job that the first let go on.
void Coordinator::take_failure(const wire::RankEnded& rank, const Failure& failure,
                               Nanoseconds now) {
    const size_t node = plan_->processes()[rank.rank].node;
    const uint32_t blamed = rank.sender.empty() ? rank.rank : rank.sender[0].rank;
    if (!is_on(node, blamed, now)) {
        return;
    }
    if (is_failing() || (verdict_ && !failure.ends_job)) {
        later_failures_.emplace(blamed, failure.what);
        return;
    }
    Words lines{fmt::format("{} on {}{}", plan_->name_of(blamed), name_of(node), failure.what)};
    if (!rank.sender.empty()) {
        lines.push_back(fmt::format("  {} was receiving it", plan_->name_of(rank.rank)));
        append(lines, whereabouts().of_one(rank.sender[0]));
    } else if (!rank.culprit.empty()) {
        append(lines, whereabouts().backtrace_of(rank.rank, rank.culprit[0]));
    }
    append(lines, refusals_of(rank, job_.nodes[node]));
    if (failure.ends_job) {
        stage_deadline_ = std::min(stage_deadline_, now + grace);
    }
    record({failure.status, lines, failure.ends_job});
}

void Coordinator::tell_later_failures() {
    std::map<std::string, std::vector<uint32_t>> alike;
    for (const auto& [process, what] : later_failures_) {
        alike[what].push_back(process);
    }
    for (const auto& [process, what] : later_failures_) {
        if (alike[what].front() == process) {
            verdict_->lines.push_back("after that, " + plan_->name_of(alike[what]) + what);
        }
    }
}

void Coordinator::take(size_t /*index*/, const wire::Standing& message, Nanoseconds now) {
    if (!spawns_.empty()) {
        stall_watch_.note_host_work();
    }
    switch (stall_watch_.take(message, now)) {
    case StallWatch::Finding::deadlock:
        fail_and_show(
            {status::failed, {"deadlock: no rank can go on, and no message is on its way"}}, now);
        break;
    case StallWatch::Finding::polling:
        show_ranks(fmt::format("warning: ranks have polled for {} s with no message in the whole "
                               "job; it may be stuck, but goes on",
                               stall_watch_.polled_for() / second),
                   now);
        break;
    case StallWatch::Finding::none:
        break;
    }
}

void Coordinator::fail_and_show(Verdict verdict, Nanoseconds now) {
    if (stage_ != Stage::running) {
        fail(std::move(verdict), now);
    } else if (!is_failing()) {
        record(std::move(verdict));
        inquire(std::nullopt, now);
    }
}

void Coordinator::show_ranks(const std::string& heading, Nanoseconds now) {
    if (stage_ < Stage::running) {
        surroundings_.notice(stage_ == Stage::greeting
                                 ? "no rank has started: a node has yet to answer"
                                 : "no rank has started: the program is loading");
    } else if (stage_ == Stage::running && !inquiry_ && !is_failing()) {
        inquire(heading, now);
    }
}

void Coordinator::inquire(std::optional<std::string> heading, Nanoseconds now) {
    inquiry_ = {std::move(heading), now + inquiry_patience};
    for (Member& member : members_) {
        if (member.has_ranks && member.state < State::leaving) {
            member.node.tell(wire::Inspect{});
            member.inspections_owed++;
        }
    }
}

void Coordinator::take(size_t index, const wire::RankView& message, Nanoseconds now) {
    if (is_on(index, message.rank, now) && inquiry_) {
        inquiry_->views[message.rank] = message;
        inquiry_->deadline = now + inquiry_patience;
    }
}

void Coordinator::take(size_t index, const wire::Inspected& /*message*/, Nanoseconds /*now*/) {
    members_[index].inspections_owed -= std::min(members_[index].inspections_owed, 1U);
}

void Coordinator::take(size_t index, const wire::Log& /*message*/, Nanoseconds now) {
    lose_node(index, name_of(index) + " has sent a log that nobody asked for", now);
}

void Coordinator::conclude_inquiry() {
    Inquiry inquiry = *std::exchange(inquiry_, std::nullopt);
    std::erase_if(inquiry.views,
                  [&](const auto& view) { return plan_->processes()[view.first].has_ended; });
    Words lines = whereabouts().of_all(inquiry.views);
    if (!inquiry.heading) {
        append(verdict_->lines, std::move(lines));
        return;
    }
    surroundings_.notice(*inquiry.heading);
    for (const std::string& line : lines) {
        surroundings_.notice(line);
    }
}

/// Returns when to call again.
Nanoseconds Coordinator::advance_inquiries(Nanoseconds now) {
    if (inquiry_ &&
        (now >= inquiry_->deadline ||
         std::ranges::count(members_, 0U, &Member::inspections_owed) == std::ssize(members_))) {
        inquiry_->heading ? conclude_inquiry() : close(now);
        return now;
    }
    if (now >= stall_watch_.next_wave()) {
        size_t asked = 0;
        for (Member& member : members_) {
            if (member.has_ranks && member.state < State::leaving) {
                member.node.tell(wire::Check{});
                asked++;
            }
        }
        stall_watch_.begin_wave(asked);
        if (!spawns_.empty()) {
            stall_watch_.note_host_work();
        }
    }
    return std::min(stall_watch_.next_wave(), inquiry_ ? inquiry_->deadline : never);
}

} // namespace barempi::host
