#include "host/mpirun/coordinator.h"

#include "host/common/values.h"

#include <cassert>
#include <cstring>
#include <fmt/format.h>

namespace barempi::host {
namespace {

namespace launcher = formats::launcher;

constexpr uint64_t output_window = 256 * kib;
constexpr size_t upload_piece = 32 * kib;
constexpr size_t upload_backlog = 256 * kib;
constexpr Nanoseconds silence_worth_saying = 5 * second;
/// When a job ends, each node confirms that it is free again. These say how long mpirun waits for
/// that: in all, for a node that has fallen silent, and after a signal.
constexpr Nanoseconds closing_patience = 10 * second;
constexpr Nanoseconds closing_silence = 3 * second;
constexpr Nanoseconds hurried_patience = 700 * millisecond;
/// How long the other ranks may run on after one has failed, since they often print the reason.
constexpr Nanoseconds time_for_last_words = 250 * millisecond;

} // namespace

Coordinator::Coordinator(JobSpec job, DatagramSender& network, HostServices& host, Nanoseconds now)
    : job_(std::move(job)), network_(network), host_(host), facts_(job_.nodes.size()),
      last_step_(now),
      inspector_(job_.nodes.size(),
                 [this](const wire::ToNode& message) { return tell_nodes_with_ranks(message); }),
      spawns_(job_, names_, std::bind_front(&HostServices::find_program, &host_)) {
    for (const JobNode& node : job_.nodes) {
        members_.push_back({NodeLink(node.target, now)});
        by_session_[members_.back().node.id()] = members_.size() - 1;
    }
}

void Coordinator::receive(Bytes datagram, Nanoseconds now) {
    const auto header = load<wire::PacketHeader>(datagram);
    if (!header || header->magic != wire::PacketHeader::our_magic) {
        return;
    }
    if (header->type == wire::PacketType::peer) {
        relay(datagram);
        return;
    }
    const auto found = by_session_.find(header->id);
    if (found == by_session_.end()) {
        return;
    }
    const size_t index = found->second;
    members_[index].node.receive(datagram, now);
    while (const auto message = members_[index].node.next_message()) {
        std::visit([&](const auto& kind) { take(index, kind, now); }, *message);
    }
}

void Coordinator::relay(Bytes datagram) {
    const auto packet = plan_ ? wire::open_peer_packet(datagram, plan_->identity()) : std::nullopt;
    if (!packet || std::max(packet->header.from, packet->header.to) >= members_.size() ||
        (packet->header.flags & wire::peer_flag::relayed) == 0) {
        return;
    }
    network_.send(job_.nodes[packet->header.to].target.address, datagram);
    // Packets for a node that is down are relayed too, so the notice waits until both directions
    // have been seen.
    const std::pair way{packet->header.from, packet->header.to};
    if (!said_relaying_ && relayed_.insert(way).second &&
        relayed_.contains({way.second, way.first})) {
        said_relaying_ = true;
        host_.notice(fmt::format("{} and {} cannot reach each other directly, so mpirun "
                                 "relays between them, which is slower",
                                 name_of(std::min(way.first, way.second)),
                                 name_of(std::max(way.first, way.second))));
    }
}

void Coordinator::take(size_t index, const wire::Welcome& message, Nanoseconds /*now*/) {
    if (members_[index].state == State::greeting) {
        facts_[index] = message;
        members_[index].state = State::welcomed;
    }
}

void Coordinator::take(size_t index, const wire::Grant& message, Nanoseconds /*now*/) {
    if (claims_) {
        claims_->take(index, message);
    }
}

void Coordinator::take(size_t index, const wire::Need& message, Nanoseconds now) {
    if (!plan_ || message.program >= plan_->apps().size() ||
        !plan_->apps()[message.program].packed) {
        lose_node(index, name_of(index) + " asks for a program that the job does not have", now);
        return;
    }
    const AppContext& app = plan_->apps()[message.program];
    members_[index].upload = app.packed->frame;
    upload_total_ += app.packed->frame.size();
    if (job_.verbose) {
        host_.notice(fmt::format("sending {} to {}: {} bytes as an LZ4 frame of {}", app.name(),
                                 name_of(index), app.packed->size, app.packed->frame.size()));
    }
}

void Coordinator::take(size_t index, const wire::Ready& message, Nanoseconds /*now*/) {
    if (members_[index].state == State::loading) {
        members_[index].state = State::ready;
        if (job_.shows_bindings) {
            show(plan_->describe_bindings(index, message));
        }
    }
    for (const wire::LoadedRank& rank :
         job_.verbose ? message.ranks : std::vector<wire::LoadedRank>{}) {
        const std::string block =
            fmt::format(", with {} of channel pages contiguous at physical {:#x}",
                        size_text(rank.block_size), rank.block_physical);
        host_.notice(fmt::format("rank {} is on core {} of {}{}", rank.rank, rank.core,
                                 name_of(index), rank.block_physical != 0 ? block : ""));
    }
}

void Coordinator::take(size_t index, const wire::InputWanted& /*message*/, Nanoseconds /*now*/) {
    input_for_ = index;
}

void Coordinator::give_input(Bytes data) {
    assert(input_for_ && data.size() <= wire::Send::largest);
    members_[*std::exchange(input_for_, std::nullopt)].node.tell(wire::Send{data});
}

void Coordinator::take(size_t index, const wire::Output& message, Nanoseconds /*now*/) {
    members_[index].output_owed += message.data.size();
    host_.show_output(message);
}

void Coordinator::take(size_t index, const wire::RankEnded& message, Nanoseconds now) {
    if (!is_on(index, message.rank, now)) {
        return;
    }
    host_.end_process(message.rank);
    plan_->note_ending(message.rank, message.phase);
    if (job_.holds_end) {
        news.endings.push_back(message);
    }
    const auto failure = failure_of(message);
    if (!failure) {
        lacking_calls_.insert(message.refused_calls.begin(), message.refused_calls.end());
        lacking_calls_.erase("epoll_create1"); // Python tries it at an import, and then uses poll.
    }
    if (grace_) {
        grace_->note_ending(message.rank);
        if (message.phase == formats::Phase::aborted) {
            stage_deadline_ = std::min(stage_deadline_, now + time_for_last_words);
        } else if (message.ending.cause <= sys::Cause::signalled) {
            return; // A handler may end its rank in any way.
        }
    }
    if (failure && stage_ == Stage::running && is_on(index, FailureLog::culprit_of(message), now) &&
        failures_.record(message, *failure, job_.nodes[index], *plan_, unwinder())) {
        stage_deadline_ = std::min(stage_deadline_, now + time_for_last_words);
    }
}

void Coordinator::take(size_t index, const wire::Failed& message, Nanoseconds now) {
    Verdict verdict = judge(message, job_.nodes[index], facts_[index], job_);
    const Member& member = members_[index];
    if (stage_ != Stage::running || (member.has_ranks && !message.of_spawn)) {
        fail(std::move(verdict), now);
        if (stage_ == Stage::held) { // It has no ranks any more.
            dismiss(members_[index]);
        }
    } else if (member.state == State::loading || member.state == State::ready) {
        refuse_spawn(index, verdict.lines.front());
    } else {
        dismiss(members_[index]);
    }
}

/// Whether a process that a node speaks of really is on that node. If not, the node is given up.
bool Coordinator::is_on(size_t index, uint32_t process, Nanoseconds now) {
    const bool is_known =
        plan_ && process < plan_->processes().size() && plan_->processes()[process].node == index;
    if (!is_known) {
        lose_node(index, name_of(index) + " speaks of a rank that it does not have", now);
    }
    return is_known;
}

void Coordinator::take(size_t index, const wire::Terminated& /*message*/, Nanoseconds /*now*/) {
    members_[index].state = State::gone;
}

void Coordinator::take(size_t index, const wire::Log& /*message*/, Nanoseconds now) {
    lose_node(index, name_of(index) + " has sent a log that nobody asked for", now);
}

void Coordinator::take(size_t index, const wire::HostCall& message, Nanoseconds now) {
    if (!is_on(index, message.process, now) || stage_ != Stage::running) {
        return;
    }
    const Requester requester{message.process, message.caller};
    if ((message.caller & formats::launcher_caller) == 0) {
        host_.serve_files(message, plan_->processes()[message.process].origin->directory,
                          facts_[index].elf_machine);
    } else if (const auto request = formats::decode<launcher::Call>(message.data)) {
        serve(requester, *request, now);
    } else {
        answer(requester, {true, "the request is damaged: look for a stray write"});
    }
}

/// Passes a request of libmpi's to the service that deals with it.
void Coordinator::serve(Requester requester, const launcher::Call& request, Nanoseconds now) {
    if (const auto* spawn = std::get_if<launcher::Spawn>(&request)) {
        spawns_.add(requester, *spawn);
    } else if (const auto* addition = std::get_if<launcher::FetchAndAdd>(&request)) {
        answer(requester, {.number = counters_.fetch_and_add(*addition)});
    } else if (std::holds_alternative<launcher::Linger>(request)) {
        finalize_barrier_.enter(requester);
    } else if (const auto* name_call = std::get_if<launcher::NameCall>(&request)) {
        answer(names_.take(requester, *name_call));
    } else if (const auto* barrier = std::get_if<launcher::GroupBarrier>(&request)) {
        answer(names_.take(requester, *barrier));
    } else { // The profiler's requests are all answered with mpirun's clock.
        recordings_.take(requester.process, plan_->processes()[requester.process].node, request);
        answer(requester, {.number = static_cast<int64_t>(now)});
    }
}

void Coordinator::reply(const wire::HostReply& message) {
    assert(plan_ && message.process < plan_->processes().size());
    if (Member& member = members_[plan_->processes()[message.process].node];
        member.state < State::leaving) {
        member.node.tell(message);
    }
}

void Coordinator::take(size_t index, const wire::NeedFile& message, Nanoseconds /*now*/) {
    host_.fetch_file(index, message.number);
}

void Coordinator::send_file(size_t index, std::shared_ptr<const std::vector<std::byte>> frame) {
    Member& member = members_[index];
    if (member.state >= State::leaving) {
        return;
    }
    if (!frame) {
        member.node.tell(wire::FileData{{}, true});
        return;
    }
    upload_total_ += frame->size();
    member.files_fetched++;
    member.bytes_fetched += frame->size();
    member.file = std::move(frame);
    member.file_sent = 0;
}

void Coordinator::answer(Requester requester, const launcher::Outcome& outcome) {
    reply({requester.process, requester.caller, formats::encode(launcher::Reply{outcome})});
}

void Coordinator::answer(const Replies& replies) {
    for (const auto& [requester, outcome] : replies) {
        answer(requester, outcome);
    }
}

Recordings Coordinator::take_recordings() {
    return plan_ ? recordings_.finish(*plan_) : Recordings{};
}

void Coordinator::advance_spawns() {
    using Kind = SpawnService::Step::Kind;
    while (!spawns_.is_idle() && !any_is(State::loading)) {
        std::vector<bool> usable(members_.size());
        for (size_t index = 0; index < members_.size(); index++) {
            usable[index] = members_[index].state < State::leaving;
        }
        const SpawnService::Step next = spawns_.advance(*plan_, usable);
        if (next.kind == Kind::load) {
            send_execs();
            continue;
        }
        if (next.kind != Kind::refuse) {
            start_loaded(next.kind == Kind::abandon);
        }
        answer(next.parent, next.outcome);
    }
}

/// A node that was to join the job for this spawn, and cannot, is left out from now on.
void Coordinator::refuse_spawn(size_t index, const std::string& why) {
    spawns_.fail_current(why);
    Member& member = members_[index];
    upload_total_ -= member.upload.size();
    member.upload = {};
    member.state = State::running;
    if (!member.has_ranks) {
        dismiss(member);
    }
}

void Coordinator::take(size_t /*index*/, const wire::Quiescence& message, Nanoseconds now) {
    switch (inspector_.take(message, !spawns_.is_idle(), now)) {
    case DeadlockDetector::Finding::deadlock:
        if (const Replies refusals = names_.give_up_connects(); !refusals.empty()) {
            answer(refusals);
            inspector_.start_deadlock_checks(now);
            break;
        }
        is_deadlocked_ = true;
        fail_and_show(
            {status::failed, {"deadlock: no rank can go on, and no message is on its way"}}, now);
        break;
    case DeadlockDetector::Finding::polling:
        if (has_halted_rank) {
            break;
        }
        show_ranks(fmt::format("warning: ranks have polled for {} s with no message in the whole "
                               "job; it may be stuck, but goes on",
                               inspector_.polled_for() / second),
                   now);
        break;
    case DeadlockDetector::Finding::none:
        break;
    }
}

void Coordinator::take(size_t index, const wire::RankView& message, Nanoseconds now) {
    if (is_on(index, message.rank, now)) {
        inspector_.take(message, now);
    }
}

void Coordinator::take(size_t index, const wire::Inspected& /*message*/, Nanoseconds /*now*/) {
    inspector_.note_inspected(index);
}

void Coordinator::take(size_t /*index*/, const wire::DebugAnswer& message, Nanoseconds /*now*/) {
    news.answer = message;
}

void Coordinator::take(size_t index, const wire::Halted& message, Nanoseconds now) {
    if (is_on(index, message.rank, now)) {
        news.halts.push_back(message);
    }
}

void Coordinator::take(size_t index, const wire::Samples& message, Nanoseconds now) {
    for (const wire::Sample& sample : message.samples) {
        if (is_on(index, sample.rank, now)) {
            news.samples.push_back(sample);
        }
    }
}

bool Coordinator::can_debug(uint32_t process) const {
    const uint16_t node = plan_->processes()[process].node;
    return members_[node].state < State::leaving && !job_.nodes[node].is_native;
}

void Coordinator::debug(const wire::Debug& request) {
    assert(can_debug(request.rank));
    members_[plan_->processes()[request.rank].node].node.tell(request);
}

/// Returns when to call again.
Nanoseconds Coordinator::advance_inspector(Nanoseconds now) {
    if (!inspector_.has_report(now)) {
        return inspector_.step(!spawns_.is_idle(), now);
    }
    inspector_.is_inspecting_for_verdict() ? close(now) : show_wait_report();
    return now;
}

/// A report with a heading is shown at once. One without goes into the verdict.
void Coordinator::show_wait_report() {
    Inspector::Report report = inspector_.take_report(*plan_, unwinder());
    if (!report.heading) {
        failures_.append(std::move(report.lines));
        return;
    }
    host_.notice(*report.heading);
    show(report.lines);
}

void Coordinator::show(const Words& lines) {
    for (const std::string& line : lines) {
        host_.notice(line);
    }
}

std::vector<size_t> Coordinator::tell_nodes_with_ranks(const wire::ToNode& message) {
    std::vector<size_t> told;
    for (size_t index = 0; index < members_.size(); index++) {
        if (Member& member = members_[index]; member.has_ranks && member.state < State::leaving) {
            member.node.tell(message);
            told.push_back(index);
        }
    }
    return told;
}

void Coordinator::show_ranks(const std::string& heading, Nanoseconds now) {
    if (stage_ < Stage::running) {
        host_.notice(stage_ == Stage::loading ? "no rank has started: the program is loading"
                     : claims_                ? "no rank has started: the job waits for its nodes"
                                              : "no rank has started: a node has yet to answer");
    } else if (stage_ == Stage::running && !inspector_.is_inspecting() && !failures_.ends_job()) {
        inspector_.inspect(heading, now);
    }
}

void Coordinator::fail_and_show(Verdict verdict, Nanoseconds now) {
    if (stage_ != Stage::running) {
        fail(std::move(verdict), now);
    } else if (!failures_.ends_job()) {
        failures_.record(std::move(verdict));
        inspector_.inspect(std::nullopt, now);
    }
}

void Coordinator::fail(Verdict verdict, Nanoseconds now) {
    if (stage_ < Stage::held) {
        failures_.record(std::move(verdict));
        close(now);
    }
}

void Coordinator::interrupt(Verdict verdict, Nanoseconds now) {
    is_hurried_ = true;
    fail(std::move(verdict), now);
    stage_deadline_ = std::min(stage_deadline_, now + hurried_patience);
}

bool Coordinator::begin_grace(wire::Signal signal, Verdict verdict, Nanoseconds now) {
    if (stage_ != Stage::running || failures_.ends_job() || job_.grace == 0) {
        return false;
    }
    failures_.record(std::move(verdict));
    signal.ends_job = true;
    grace_.emplace(tell_nodes_with_ranks(signal));
    stage_deadline_ = now + hurried_patience;
    return true;
}

void Coordinator::take(size_t index, const wire::Signalled& message, Nanoseconds now) {
    if (is_in_grace() &&
        std::ranges::all_of(message.ranks,
                            [&](uint32_t rank) { return is_on(index, rank, now); }) &&
        grace_->take_answer(index, message.ranks)) {
        stage_deadline_ = now + job_.grace;
        host_.notice(fmt::format("the ranks that catch this signal have {:g} s (--grace) to end; "
                                 "Ctrl-C ends them now",
                                 static_cast<double>(job_.grace) / second));
    }
}

void Coordinator::forward_signal(const wire::Signal& signal) {
    if (stage_ == Stage::running) {
        tell_nodes_with_ranks(signal);
    } else {
        host_.notice(
            fmt::format("no rank is running, so none gets SIG{}", sigabbrev_np(signal.number)));
    }
}

void Coordinator::lose_node(size_t index, const std::string& why, Nanoseconds now) {
    // The job goes on without a node that has been dismissed, or has no rank.
    const State state = std::exchange(members_[index].state, State::gone);
    if (stage_ == Stage::running && !members_[index].has_ranks) {
        if (state == State::loading || state == State::ready) {
            spawns_.fail_current(why);
        }
    } else if (state < State::leaving && (state != State::welcomed || stage_ == Stage::greeting)) {
        if (stage_ == Stage::greeting && failures_.has_verdict()) {
            failures_.append({why}); // The verdict names every absent node.
        }
        failures_.record({status::failed, {why}});
        stage_deadline_ = now;
    }
}

void Coordinator::close(Nanoseconds now) {
    if (inspector_.is_inspecting_for_verdict()) {
        show_wait_report();
    }
    if (plan_) {
        failures_.summarize_later_failures(*plan_);
    }
    if (grace_ && !grace_->running().empty() && now >= stage_deadline_) {
        const std::vector running(grace_->running().begin(), grace_->running().end());
        failures_.append({plan_->name_of(running) + " had not ended by then"});
    }
    if (!lacking_calls_.empty()) {
        host_.notice(fmt::format("ranks have called what a node does not have: {}; --native has it",
                                 fmt::join(lacking_calls_, ", ")));
    }
    host_.show_progress(0, 0);
    if (std::exchange(stage_, Stage::held) != Stage::running || !job_.holds_end) {
        release(now);
    }
}

void Coordinator::release(Nanoseconds now) {
    assert(stage_ == Stage::held);
    stage_ = Stage::closing;
    stage_deadline_ = now + (grace_ || is_hurried_ ? hurried_patience : closing_patience);
    for (size_t index = 0; index < members_.size(); index++) {
        if (job_.verbose && members_[index].files_fetched > 0) {
            host_.notice(fmt::format("{} has fetched {} files, as LZ4 frames of {} bytes",
                                     name_of(index), members_[index].files_fetched,
                                     members_[index].bytes_fetched));
        }
        // All output is here, and a private node is about to be switched off.
        if (job_.nodes[index].is_private && plan_ && plan_->all_have_ended()) {
            members_[index].state = State::gone;
        }
        dismiss(members_[index]);
    }
}

void Coordinator::dismiss(Member& member) {
    if (!member.node.link()) {
        member.state = State::gone;
    } else if (member.state < State::leaving) {
        member.node.tell(wire::Terminate{});
        member.state = State::leaving;
        member.upload = {};
        member.file.reset();
    }
}

Nanoseconds Coordinator::step(Nanoseconds now) {
    // If this process was suspended, the nodes have not been silent: we have not been listening.
    const bool was_suspended = now - std::exchange(last_step_, now) > 2 * second;
    for (size_t index = 0; index < members_.size(); index++) {
        if (wire::Link* link = members_[index].node.link(); link && was_suspended) {
            link->excuse(now);
        }
        if (members_[index].state != State::gone) {
            check_link(index, now);
        }
    }
    advance(now);

    Nanoseconds deadline = stage_ == Stage::running ? advance_inspector(now) : never;
    deadline = stage_ == Stage::held ? never : std::min(deadline, stage_deadline_);
    for (Member& member : members_) {
        if (member.state != State::gone) {
            feed(member);
            deadline = std::min(deadline, member.node.transmit(network_, now));
        } else if (wire::Link* link = member.node.link();
                   link && !std::exchange(member.has_parted, true)) {
            // The node forgets the session once its last message is acknowledged.
            link->acknowledge_now();
            member.node.transmit(network_, now);
        }
    }
    if (stage_ == Stage::loading || stage_ == Stage::running) {
        host_.show_progress(upload_sent_, upload_total_);
    }
    return deadline;
}

void Coordinator::check_link(size_t index, Nanoseconds now) {
    Member& member = members_[index];
    if (const auto trouble = member.node.trouble(now)) {
        lose_node(index, fmt::format("{} {}", name_of(index), *trouble), now);
        return;
    }
    const wire::Link* link = member.node.link();
    if (!link) {
        return;
    }
    // A node that is heard but takes nothing that we send is as good as silent.
    const Nanoseconds silence = std::max(link->silence(now), link->stall(now));
    const Nanoseconds limit = member.state == State::leaving ? closing_silence : job_.link_timeout;
    if (limit != 0 && silence > limit) {
        lose_node(index,
                  fmt::format("{} has been silent for {:g} s, so the job is lost; --link-timeout "
                              "sets how long to wait",
                              name_of(index), static_cast<double>(limit) / second),
                  now);
    } else if (const bool silent =
                   silence > silence_worth_saying && member.state != State::welcomed;
               silent != member.said_silent) {
        member.said_silent = silent;
        host_.notice(name_of(index) +
                     (silent ? " has been silent for 5 s; still waiting" : " is back"));
    }
}

void Coordinator::feed(Member& member) {
    while (!member.upload.empty() && member.node.link()->backlog() < upload_backlog) {
        const Bytes piece = member.upload.first(std::min(upload_piece, member.upload.size()));
        member.node.tell(wire::ImageData{piece});
        member.upload = member.upload.subspan(piece.size());
        upload_sent_ += piece.size();
    }
    while (member.file && member.node.link()->backlog() < upload_backlog) {
        const Bytes rest = Bytes(*member.file).subspan(member.file_sent);
        const Bytes piece = rest.first(std::min(upload_piece, rest.size()));
        member.node.tell(wire::FileData{piece, piece.size() == rest.size()});
        member.file_sent += piece.size();
        upload_sent_ += piece.size();
        if (piece.size() == rest.size()) {
            member.file.reset();
        }
    }
    if (member.output_owed >= output_window / 4 && !host_.is_backed_up()) {
        member.node.tell(wire::Recv{std::exchange(member.output_owed, 0)});
    }
}

bool Coordinator::any_is(State state) const {
    return std::ranges::find(members_, state, &Member::state) != members_.end();
}

void Coordinator::advance(Nanoseconds now) {
    if (stage_ < Stage::held && (now >= stage_deadline_ || (plan_ && plan_->all_have_ended()) ||
                                 (grace_ && grace_->is_over()))) {
        close(now);
    }
    if (stage_ == Stage::greeting && !any_is(State::greeting)) {
        try {
            launch_if_granted(now);
        } catch (const Problem& problem) {
            fail({problem.status(), {problem.what()}}, now);
        }
    }
    if (stage_ == Stage::loading && !any_is(State::loading)) {
        stage_ = Stage::running;
        host_.show_progress(0, 0);
        start_loaded(false);
        if (!job_.skips_deadlock_check) {
            inspector_.start_deadlock_checks(now);
        }
    }
    if (stage_ == Stage::running) {
        advance_spawns();
        answer(finalize_barrier_.release(*plan_));
    }
    if (stage_ == Stage::closing && (now >= stage_deadline_ || !any_is(State::leaving))) {
        stage_ = Stage::done;
    }
}

/// Throws a Problem.
void Coordinator::launch_if_granted(Nanoseconds now) {
    if (!claims_) {
        (void)ExecPlan(job_, facts_); // A job that can never run is refused before it queues.
        claims_.emplace(job_, facts_,
                        NodeClaims::Hooks{
                            [this](size_t index, auto& claim) { members_[index].node.tell(claim); },
                            std::bind_front(&HostServices::is_dead, &host_),
                            std::bind_front(&HostServices::notice, &host_)},
                        host_.wall_time());
    }
    if (!claims_->advance(now)) {
        return;
    }
    plan_.emplace(job_, facts_);
    stage_ = Stage::loading;
    if (job_.shows_map) {
        show(plan_->describe_map());
    }
    send_execs();
    for (size_t index = 0; index < members_.size(); index++) {
        if (!plan_->has_ranks_on(index)) {
            claims_->withdraw(index);
        }
    }
    claims_.reset();
}

void Coordinator::start_loaded(bool abandon) {
    if (!abandon) {
        host_.begin_world(*plan_);
    }
    for (size_t index = 0; index < members_.size(); index++) {
        if (Member& member = members_[index]; member.state == State::ready) {
            if (!abandon && plan_->has_ranks_on(index) && !std::exchange(member.has_ranks, true)) {
                member.node.tell(wire::Recv{output_window});
            }
            member.node.tell(wire::Start{abandon});
            member.state = State::running;
        }
    }
}

/// A node that is in the job hears of every new world, so that it can route to it.
void Coordinator::send_execs() {
    for (size_t index = 0; index < members_.size(); index++) {
        if (members_[index].state != State::running && !plan_->has_ranks_on(index)) {
            continue;
        }
        if (members_[index].state == State::welcomed) {
            for (const wire::Environment& piece : plan_->environment_for(index)) {
                members_[index].node.tell(piece);
            }
        }
        wire::Exec exec = plan_->exec_for(index);
        const wire::Owner& holder = facts_[index].owner;
        exec.replaces =
            job_.force || (holder.job_id != 0 && host_.is_dead(holder)) ? holder.job_id : 0;
        // A private node dies with this process, so it can wait out any suspension of it.
        exec.link_timeout = job_.nodes[index].is_private ? 0 : job_.link_timeout;
        exec.wall_time = host_.wall_time();
        members_[index].node.tell(exec);
        members_[index].state = State::loading;
    }
}

} // namespace barempi::host
