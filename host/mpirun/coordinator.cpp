#include "host/mpirun/coordinator.h"

#include "host/common/values.h"

namespace barempi::host {
namespace {

constexpr uint64_t output_window = 256 * kib;
constexpr size_t upload_piece = 32 * kib;
constexpr size_t upload_backlog = 256 * kib;
constexpr Nanoseconds silence_worth_saying = 5 * second;
/// For a node that is heard from, to confirm that it is free again. The silent get much less.
constexpr Nanoseconds closing_patience = 10 * second;
constexpr Nanoseconds closing_silence = 3 * second;
constexpr Nanoseconds hurried_patience = 700 * millisecond;

} // namespace

Coordinator::Coordinator(JobRequest job, DatagramSender& network, Surroundings& surroundings,
                         Nanoseconds now)
    : job_(std::move(job)), network_(network), surroundings_(surroundings),
      facts_(job_.nodes.size()), last_step_(now) {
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
    // Packets to a node that is down come this way too, but then none come back.
    const std::pair way{packet->header.from, packet->header.to};
    if (!said_relaying_ && relayed_.insert(way).second &&
        relayed_.contains({way.second, way.first})) {
        said_relaying_ = true;
        surroundings_.notice(fmt::format("{} and {} cannot reach each other directly, so mpirun "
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

void Coordinator::take(size_t index, const wire::Need& message, Nanoseconds now) {
    if (!plan_ || message.program >= plan_->parts().size() ||
        !plan_->parts()[message.program].packed) {
        lose_node(index, name_of(index) + " asks for a program that the job does not have", now);
        return;
    }
    const Part& part = plan_->parts()[message.program];
    members_[index].upload = part.packed->frame;
    upload_total_ += part.packed->frame.size();
    if (job_.verbose) {
        surroundings_.notice(fmt::format("sending {} to {}: {} bytes as an LZ4 frame of {}",
                                         part.name(), name_of(index), part.packed->size,
                                         part.packed->frame.size()));
    }
}

void Coordinator::take(size_t index, const wire::Ready& message, Nanoseconds /*now*/) {
    if (members_[index].state == State::loading) {
        members_[index].state = State::ready;
    }
    for (const wire::LoadedRank& rank :
         job_.verbose ? message.ranks : std::vector<wire::LoadedRank>{}) {
        const std::string block =
            fmt::format(", with {} of channel pages contiguous at physical {:#x}",
                        size_text(rank.block_size), rank.block_physical);
        surroundings_.notice(fmt::format("rank {} is on core {} of {}{}", rank.rank, rank.core,
                                         name_of(index), rank.block_physical != 0 ? block : ""));
    }
}

void Coordinator::take(size_t index, const wire::InputWanted& /*message*/, Nanoseconds /*now*/) {
    input_for_ = index;
}

void Coordinator::give_input(Bytes data) {
    members_[*std::exchange(input_for_, std::nullopt)].node.tell(wire::Send{data});
}

void Coordinator::take(size_t index, const wire::Output& message, Nanoseconds /*now*/) {
    members_[index].output_owed += message.data.size();
    surroundings_.show_output(message);
}

void Coordinator::take(size_t index, const wire::RankEnded& message, Nanoseconds now) {
    if (!is_on(index, message.rank, now)) {
        return;
    }
    surroundings_.end_process(message.rank);
    plan_->note_ending(message.rank, message.phase);
    if (const auto failure = failure_of(message); failure && stage_ == Stage::running) {
        take_failure(message, *failure, now);
    }
}

void Coordinator::take(size_t index, const wire::Failed& message, Nanoseconds now) {
    Verdict verdict = judge(message, job_.nodes[index], facts_[index], job_);
    const Member& member = members_[index];
    if (stage_ != Stage::running || (member.has_ranks && !message.of_spawn)) {
        fail(std::move(verdict), now);
    } else if (member.state == State::loading || member.state == State::ready) {
        refuse_spawn(index, verdict.lines.front());
    } else {
        dismiss(members_[index]);
    }
}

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

/// The first gives the status. If it let the job go on, what then ends the job is told as well.
void Coordinator::record(Verdict verdict) {
    if (!verdict_) {
        verdict_ = std::move(verdict);
    } else if (!verdict_->ends_job && verdict.ends_job) {
        verdict_->ends_job = true;
        std::ranges::move(verdict.lines, std::back_inserter(verdict_->lines));
    }
}

void Coordinator::fail(Verdict verdict, Nanoseconds now) {
    if (stage_ < Stage::closing) {
        record(std::move(verdict));
        close(now);
    }
}

void Coordinator::interrupt(Verdict verdict, Nanoseconds now) {
    fail(std::move(verdict), now);
    stage_deadline_ = std::min(stage_deadline_, now + hurried_patience);
}

void Coordinator::lose_node(size_t index, const std::string& why, Nanoseconds now) {
    // A node that was sent away, or has no rank, has no part in the job.
    const State state = std::exchange(members_[index].state, State::gone);
    if (stage_ == Stage::running && !members_[index].has_ranks) {
        if (state == State::loading || state == State::ready) {
            spawns_.front().outcome = {true, why};
        }
    } else if (state < State::leaving && (state != State::welcomed || stage_ == Stage::greeting)) {
        if (stage_ == Stage::greeting && verdict_) {
            verdict_->lines.push_back(why); // So that every absent node is named at once.
        }
        record({status::failed, {why}});
        stage_deadline_ = now;
    }
}

void Coordinator::close(Nanoseconds now) {
    if (inquiry_ && !inquiry_->heading) {
        conclude_inquiry();
    }
    tell_later_failures();
    stage_ = Stage::closing;
    stage_deadline_ = now + closing_patience;
    for (size_t index = 0; index < members_.size(); index++) {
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
            watch(index, now);
        }
    }
    advance(now);

    Nanoseconds deadline = stage_ == Stage::running ? advance_inquiries(now) : never;
    deadline = std::min(deadline, stage_deadline_);
    for (Member& member : members_) {
        if (member.state != State::gone) {
            feed(member);
            deadline = std::min(deadline, member.node.transmit(network_, now));
        } else if (wire::Link* link = member.node.link();
                   link && !std::exchange(member.has_parted, true)) {
            link->acknowledge_now(); // So that the node can forget us.
            member.node.transmit(network_, now);
        }
    }
    if (stage_ == Stage::loading) {
        surroundings_.show_progress(upload_sent_, upload_total_);
    }
    return deadline;
}

void Coordinator::watch(size_t index, Nanoseconds now) {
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
        surroundings_.notice(name_of(index) +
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
    if (member.output_owed >= output_window / 4 && !surroundings_.is_backed_up()) {
        member.node.tell(wire::Recv{std::exchange(member.output_owed, 0)});
    }
}

bool Coordinator::any_is(State state) const {
    return std::ranges::find(members_, state, &Member::state) != members_.end();
}

void Coordinator::advance(Nanoseconds now) {
    if (stage_ < Stage::closing && (now >= stage_deadline_ || (plan_ && plan_->all_have_ended()))) {
        close(now);
    }
    if (stage_ == Stage::greeting && !any_is(State::greeting)) {
        try {
            plan_.emplace(job_, facts_);
            stage_ = Stage::loading;
            send_execs();
        } catch (const Problem& problem) {
            fail({problem.status(), {problem.what()}}, now);
        }
    }
    if (stage_ == Stage::loading && !any_is(State::loading)) {
        stage_ = Stage::running;
        surroundings_.show_progress(0, 0);
        start_loaded(false);
        if (!job_.skips_deadlock_check) {
            stall_watch_.start(now);
        }
    }
    if (stage_ == Stage::running) {
        advance_spawns();
        release_lingerers();
    }
    if (stage_ == Stage::closing && (now >= stage_deadline_ || !any_is(State::leaving))) {
        stage_ = Stage::done;
    }
}

void Coordinator::start_loaded(bool abandon) {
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
        wire::Exec exec = plan_->exec_for(index);
        const wire::Owner& holder = facts_[index].owner;
        exec.replaces =
            job_.force || (holder.job_id != 0 && surroundings_.is_dead(holder)) ? holder.job_id : 0;
        // A private node dies with this process, so it can wait out any suspension of it.
        exec.link_timeout = job_.nodes[index].is_private ? 0 : job_.link_timeout;
        exec.wall_time = surroundings_.wall_time();
        members_[index].node.tell(exec);
        members_[index].state = State::loading;
    }
}

} // namespace barempi::host
