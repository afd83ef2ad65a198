#include "server/mpiproxy/job.h"

namespace barempi::proxy {

Job::Job(Node& node, wire::Session& session, wire::Exec exec, Nanoseconds now)
    : node_(node), session_(session), owner_(exec.owner), link_timeout_(exec.link_timeout),
      self_(exec.node), input_rank_(static_cast<uint32_t>(exec.input_rank)),
      placement_(exec, node.core.resources()), peers_(exec, session.peer(), node.network),
      ranks_(node, {.stack_size = exec.stack_size,
                    .peer_ring_size = channel::peer_ring_size(placement_.local().size()),
                    .boot_time = exec.wall_time - now,
                    .classic = false,
                    .node = exec.node,
                    .node_name = exec.node_name,
                    .overcommits = exec.overcommits,
                    .debugged = exec.debugged,
                    .halts_crashes = exec.halts_crashes,
                    .count_resent = [this] { return peers_.resent_packets(); }}),
      is_sampled_(exec.samples && node.core.reaches_ranks()),
      launch_(std::in_place, node, session, ranks_, std::move(exec), placement_) {}

void Job::extend(wire::Exec exec) {
    if (launch_ || exec.node != self_ || exec.nodes.size() != peers_.node_count()) {
        throw JobFailure(Reason::other, "the request is malformed");
    }
    placement_ = Placement(exec, node_.core.resources());
    launch_.emplace(node_, session_, ranks_, std::move(exec), placement_);
}

/// A spawn that fails leaves the job as it was.
template <typename Work> void Job::work_on_launch(Work work) {
    try {
        work();
    } catch (const JobFailure& failure) {
        if (!launch_->is_spawn()) {
            throw;
        }
        launch_->abandon();
        launch_.reset();
        tell(session_, wire::Failed{failure.message().reason, failure.message().detail, true});
    }
}

Nanoseconds Job::step(Nanoseconds now) {
    more_to_do_ = false;
    has_reported_crash_ = false;
    if (launch_ && !launch_->is_ready()) {
        work_on_launch([&] { more_to_do_ = launch_->step(); });
    }
    ranks_.serve([&](Rank& rank) { return serve(rank, now); });
    more_to_do_ |= ranks_.serve_segments();
    more_to_do_ |= files_.step();
    // A rank that touches a page for which there is no memory cannot ask, and waits for this.
    if (node_.core.resources().free_for_ranks() < sys::page_size) {
        node_.cache.evict_unused();
    }
    if (inspector_.is_inspecting() && !is_host_busy()) {
        if (const auto message = inspector_.inspect_next()) {
            tell(session_, *message);
        }
        more_to_do_ = true;
    }
    const Nanoseconds retry = rma_.step(now);
    const Nanoseconds deadline = std::min({retry, peers_.transmit(now), sampler_.step(now)});
    return more_to_do_ ? now : deadline;
}

/// Data that comes without a launch is dropped, since an upload may still be on its way when its
/// spawn fails.
void Job::take(const wire::ImageData& message) {
    if (launch_) {
        work_on_launch([&] { launch_->take(message); });
    }
}

void Job::take(const wire::Start& message, Nanoseconds now) {
    if (!launch_) {
        throw JobFailure(Reason::other, "mpirun started a job that was not ready");
    }
    message.abandon ? launch_->abandon() : launch_->start();
    launch_.reset();
    if (is_sampled_) {
        sampler_.start(now);
    }
}

void Job::take(const wire::HostReply& message) {
    for (const wire::CachedFile& file : message.files) {
        files_.add(file);
    }
    if (const auto data = read_ahead_.take(message)) {
        ranks_.reply(message.process, message.caller, *data);
    }
    lookups_.take(message);
}

void Job::take(const wire::Check& /*message*/) {
    tell(session_, inspector_.check_quiescence(!launch_ && peers_.is_idle() && rma_.is_idle()));
}

void Job::take(const wire::Inspect& /*message*/) {
    inspector_.add_inspection();
}

void Job::take(const wire::Recv& message) {
    output_credit_ += static_cast<int64_t>(std::min(message.size, gib));
}

void Job::take(const wire::Send& message) {
    Rank* rank = ranks_.find(input_rank_);
    if (!std::exchange(input_asked_, false) || !rank) {
        throw JobFailure(Reason::other, "mpirun sent input that was not asked for");
    }
    input_.assign(message.data.begin(), message.data.end());
    input_read_ = 0;
    if (input_.empty()) {
        rank->give_input({});
    }
    ranks_.mark_pending(*rank);
}

void Job::take(const wire::Signal& message) {
    if (std::ranges::count(wire::Signal::allowed, message.number) == 0) {
        throw JobFailure(Reason::other, "the request is malformed");
    }
    wire::Signalled signalled;
    for (const auto& [number, rank] : ranks_.by_number()) {
        // Ctrl-C means SIGTERM to a program that is prepared only for that.
        const int signal =
            message.number == SIGINT && !rank->catches(SIGINT) ? SIGTERM : message.number;
        if (!rank->has_ended() && (!message.ends_job || rank->catches(signal))) {
            if (!message.is_delivered) {
                rank->signal(signal);
            }
            signalled.ranks.push_back(number);
        }
    }
    if (message.ends_job) {
        tell(session_, signalled);
    }
}

/// mpirun asks this of each node before it ends a job that it profiles.
void Job::take(const wire::Debug& message, Nanoseconds now) {
    sampler_.flush();
    debug_.take(message, now);
}

void Job::receive_from_peer(Bytes datagram, Nanoseconds now) {
    using enum Peers::Room;
    peers_.receive(datagram, now,
                   !is_short_of_memory() ? plenty
                   : is_full()           ? none
                                         : only_in_order,
                   *this);
}

/// Another node may start first. What it sends waits in the rings of the loaded ranks.
void Job::take(uint16_t node, RecordHeader header, Bytes payload, Nanoseconds now) {
    using enum channel::Routing::Kind;
    const auto from = static_cast<uint32_t>(header.from);
    if (!is_here(static_cast<uint32_t>(header.to)) || from >= placement_.process_count() ||
        placement_.node_of(from) != node) {
        throw JobFailure(Reason::other, "another node sent a record that is not for this one");
    }
    Rank* rank = ranks_.find(static_cast<uint32_t>(header.to));
    if (rank && rank->undelivered() > 2 * channel::remote_window * placement_.process_count()) {
        throw JobFailure(Reason::other, "a rank has sent more than its window allows");
    }
    if (rank && header.kind == offer) {
        drain_messages(*rank, now); // A rank does not wake the proxy to say what it expects.
    }
    if (header.kind == offer || header.kind == pull || header.kind == data) {
        transfers_.take(node, header, payload, now);
    } else if (header.bulk_size == 0 && (header.kind < offer || header.kind == done)) {
        deliver(header, payload, now);
    } else {
        throw JobFailure(Reason::other, "another node sent a record of an unknown kind");
    }
}

/// Whether the ranks have taken all the memory that they may, and the servers have begun to use up
/// their reserve.
bool Job::is_short_of_memory() const {
    return node_.core.resources().free_memory < sys::server_reserve * 3 / 4;
}

/// Whether the proxy must refuse further records. Flow control normally lets it buffer all that its
/// links deliver, so that a slow rank stalls only its own senders. When there is no memory for
/// that, all senders have to wait.
bool Job::is_full() const {
    return is_short_of_memory() && ranks_.undelivered() > sys::server_reserve / 8;
}

/// One pair of ranks cannot fill a link's queue, so a slow link seldom holds up a rank's records to
/// other nodes.
bool Job::has_room_for(formats::ProcessId process) const {
    constexpr size_t small_backlog = 32 * kib;
    constexpr size_t largest_backlog = 2 * channel::remote_window;
    const uint16_t node = placement_.node_of(static_cast<uint32_t>(process));
    if (node == self_) {
        return !is_full();
    }
    const size_t backlog = peers_.copied_backlog(node);
    return backlog < small_backlog || (backlog < largest_backlog && !is_short_of_memory());
}

void Job::route(RecordHeader header, Bytes payload, Nanoseconds now) {
    const uint16_t node = placement_.node_of(static_cast<uint32_t>(header.to));
    if (node == self_) {
        deliver(header, payload, now);
        more_to_do_ = true;
    } else if (header.kind == channel::Routing::Kind::offer) {
        transfers_.offer(node, header, payload, now);
    } else {
        peers_.send(node, header, payload, now);
    }
}

/// Returns false if the record has to wait.
bool Job::forward(RecordHeader header, Bytes payload, Nanoseconds now) {
    const bool has_room = has_room_for(header.to);
    if (has_room) {
        route(header, payload, now);
    }
    return has_room;
}

/// Gives a record to a rank on this node. One that is not found has ended and been retired.
void Job::deliver(RecordHeader header, Bytes payload, Nanoseconds now) {
    if (header.kind == channel::Routing::Kind::rma) {
        rma_.take(header, payload, now);
        return;
    }
    Rank* rank = ranks_.find(static_cast<uint32_t>(header.to));
    if (header.kind == channel::Routing::Kind::watch) {
        rank ? (void)rank->watchers.insert(header.from) : tell_gone(header.to, header.from, now);
    } else if (rank) {
        rank->deliver({header.from, header.kind}, payload);
    }
    if (rank) {
        ranks_.mark_pending(*rank);
    }
}

void Job::tell_gone(formats::ProcessId process, formats::ProcessId watcher, Nanoseconds now) {
    constexpr auto gone = channel::Routing::Kind::gone;
    if (const uint16_t node = placement_.node_of(static_cast<uint32_t>(watcher)); node != self_) {
        peers_.send(node, {process, watcher, gone}, {}, now);
    } else if (Rank* rank = ranks_.find(static_cast<uint32_t>(watcher))) {
        rank->deliver({process, gone}, {});
        rank->flush();
    }
}

/// Returns whether none is left.
bool Job::drain_messages(Rank& rank, Nanoseconds now) {
    using enum channel::Routing::Kind;
    bool must_wait = false;
    const bool is_drained = rank.drain_mpi(
        [&](channel::Routing routing, Bytes payload) {
            const auto other = static_cast<uint32_t>(routing.process);
            if (other >= placement_.process_count() || routing.kind == gone ||
                routing.kind == rma_reply || routing.kind > forget ||
                (routing.kind >= offer && is_here(other))) {
                throw rank.corrupt_channel();
            }
            must_wait =
                routing.kind > offer
                    ? !transfers_.serve(rank, routing, payload, now)
                    : !forward({formats::ProcessId{rank.number()}, routing.process, routing.kind},
                               payload, now);
            return !must_wait;
        },
        host_caller(rank, now));
    more_to_do_ |= !is_drained && !must_wait && !is_host_busy();
    return is_drained;
}

bool Job::serve(Rank& rank, Nanoseconds now) {
    const formats::ProcessId process{rank.number()};
    const bool has_finalized = rank.has_finalized();
    const bool messages_done = drain_messages(rank, now);
    rank.flush(); // A transfer may have been over at once.
    if (has_finalized && messages_done) {
        for (const formats::ProcessId watcher : std::exchange(rank.watchers, {})) {
            tell_gone(process, watcher, now);
        }
    }
    const bool output_done = drain_output(rank, now);
    serve_input(rank);
    debug_.serve(rank);
    more_to_do_ |= !is_host_busy() && !output_done && output_credit_ > 0;

    // What a rank sent before it ended goes on its way even after mpirun has heard of the end.
    if (rank.has_ended() && output_done && !rank.is_reported) {
        // A report with a backtrace takes time, and all ranks may have crashed at once.
        if (has_reported_crash_) {
            more_to_do_ = true;
            return false;
        }
        const wire::RankEnded report = inspector_.report_ending(rank);
        has_reported_crash_ = !report.culprit.empty();
        rank.is_reported = true;
        rank.ended_at = now;
        sampler_.flush();
        tell(session_, report);
    }
    if (rank.is_reported && messages_done && rank.is_spawned() &&
        rank.report().phase == formats::Phase::finalized) {
        ranks_.retire(rank);
    }
    return messages_done && output_done;
}

bool Job::drain_output(Rank& rank, Nanoseconds now) {
    return rank.drain_system(
        [&](bool is_error, Bytes data) {
            if (output_credit_ <= 0) {
                return false;
            }
            output_credit_ -= static_cast<int64_t>(data.size());
            tell(session_, wire::Output{rank.number(), is_error, data});
            return true;
        },
        host_caller(rank, now));
}

bool Job::is_here(uint32_t process) const {
    return process < placement_.process_count() && placement_.node_of(process) == self_;
}

/// Whether the link to mpirun has too much queued to take more. No deadline is needed for that,
/// since mpirun's acknowledgements wake the proxy.
bool Job::is_host_busy() const {
    return session_.link().backlog() > mib;
}

void Job::serve_process_call(Rank& rank, uint32_t caller, Bytes request) {
    if (rank.has_ended()) { // It must not get a process that would outlive it.
        return;
    }
    const auto header = barempi::take<formats::ProcessRequest>(request);
    const auto result =
        header ? rank.spaces().serve(*header, request, files_.program(header->file)) : std::nullopt;
    if (!result) {
        throw rank.corrupt_channel();
    }
    rank.give_reply(caller, bytes_of(*result));
}

Rank::CallHost Job::host_caller(Rank& rank, Nanoseconds now) {
    return [this, &rank, now](uint32_t caller, Bytes request) {
        const bool is_about_files = (caller & formats::launcher_caller) == 0;
        if (is_about_files && (caller & formats::process_caller) != 0) {
            serve_process_call(rank, caller, request);
            return true;
        }
        const bool may_send = !is_host_busy();
        const wire::HostCall call{rank.number(), caller, request};
        if (may_send && !(is_about_files && (files_.take(call) || lookups_.take(call) ||
                                             read_ahead_.take(call, now)))) {
            tell(session_, call);
        }
        return may_send;
    };
}

void Job::flush_output(Nanoseconds now) {
    ranks_.serve([&](Rank& rank) {
        output_credit_ = channel::Half::system_size;
        return drain_output(rank, now);
    });
}

/// mpirun reads its input only when a rank does, so a job leaves a script's input alone.
void Job::serve_input(Rank& rank) {
    if (rank.input_wanted() == 0) {
        return;
    }
    const Bytes unread = Bytes(input_).subspan(input_read_);
    if (rank.number() != input_rank_) {
        rank.give_input({});
    } else if (!unread.empty()) {
        const size_t size = std::min(unread.size(), rank.input_wanted());
        input_read_ += size;
        rank.give_input(unread.first(size));
    } else if (!std::exchange(input_asked_, true)) {
        tell(session_, wire::InputWanted{});
    }
}

} // namespace barempi::proxy
