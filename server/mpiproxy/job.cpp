#include "server/mpiproxy/job.h"

namespace barempi::proxy {

Job::Job(Node& node, wire::Session& session, wire::Exec exec, Nanoseconds now)
    : node_(node), session_(session), exec_(std::move(exec)),
      placement_(exec_, node.core.resources().cores), peers_(exec_, session.peer(), node.network),
      images_(exec_.programs.size()),
      crew_(node, {.stack_size = exec_.stack_size,
                   .peer_ring_size = channel::peer_ring_size(placement_.local().size()),
                   .boot_time = exec_.wall_time - now,
                   .classic = false}) {}

Nanoseconds Job::step(Nanoseconds now) {
    if (state_ == State::loading) {
        return load_next() ? now : never;
    }
    more_to_do_ = false;
    crew_.serve([&](Rank& rank) { return serve(rank, now); });
    const Nanoseconds deadline = peers_.transmit(now);
    return more_to_do_ ? now : deadline;
}

/// One rank or one slice of a program at a time, so that heartbeats keep going. Returns whether
/// there is more to do without news from mpirun.
bool Job::load_next() {
    const Placement::LocalRank& next = placement_.local()[crew_.ranks().size()];
    const wire::Program& program = exec_.programs[next.program];
    if (program.source != wire::Program::Source::host_file && !images_[next.program]) {
        return fetch(next.program);
    }
    crew_.add({next.rank, placement_.world_size(), next.cores, program, images_[next.program]});
    if (crew_.ranks().size() < placement_.local().size()) {
        return true;
    }
    wire::Ready ready;
    for (const Rank& rank : crew_.ranks()) {
        ready.ranks.push_back(rank.loaded());
    }
    tell(session_, ready);
    state_ = State::ready;
    return false;
}

bool Job::fetch(uint16_t index) {
    constexpr size_t slice = 64 * kib;
    const wire::Program& program = exec_.programs[index];
    const bool upload = program.source == wire::Program::Source::upload;
    if (!fetch_) {
        const wire::ContentHash hash = upload ? program.hash : hash_of_name(program.path);
        images_[index] = node_.cache.find(hash);
        if (images_[index]) {
            return true;
        }
        const Bytes frame = upload ? Bytes{} : node_.program_frame(program.path);
        const uint64_t size = upload ? program.size : ImageBuilder::content_size(frame);
        fetch_.emplace(Fetch{index, hash, ImageBuilder(node_.cache, size), frame});
        if (upload) {
            tell(session_, wire::Need{index});
        }
    }
    if (!upload) {
        const Bytes piece = fetch_->frame.first(std::min(slice, fetch_->frame.size()));
        if (piece.empty()) {
            throw JobFailure(Reason::bad_program, "its LZ4 frame is cut short");
        }
        fetch_->frame = fetch_->frame.subspan(piece.size());
        add_to_image(piece);
    }
    return !upload;
}

void Job::add_to_image(Bytes piece) {
    if (Image image = fetch_->builder.add(piece)) {
        images_[fetch_->program] = image;
        node_.cache.add(fetch_->hash, image);
        fetch_.reset();
    }
}

void Job::take(const wire::ImageData& message) {
    if (!fetch_) {
        throw JobFailure(Reason::other, "mpirun sent a program that was not asked for");
    }
    add_to_image(message.data);
}

void Job::take(const wire::Start& /*message*/) {
    if (state_ != State::ready) {
        throw JobFailure(Reason::other, "mpirun started a job that was not ready");
    }
    state_ = State::running;
    for (const Rank& rank : crew_.ranks()) {
        node_.core.start(rank.slot());
    }
}

void Job::take(const wire::Recv& message) {
    output_credit_ += static_cast<int64_t>(std::min(message.size, gib));
}

void Job::take(const wire::Send& message) {
    Rank* rank = crew_.find(0);
    if (!std::exchange(input_asked_, false) || !rank) {
        throw JobFailure(Reason::other, "mpirun sent input that was not asked for");
    }
    input_.assign(message.data.begin(), message.data.end());
    input_read_ = 0;
    if (input_.empty()) {
        rank->give_input({});
    }
    crew_.attend_to(*rank);
}

/// Another node may start first. What it sends waits in the rings of the loaded ranks.
void Job::receive_from_peer(Bytes datagram, Nanoseconds now) {
    if (state_ == State::loading) {
        return;
    }
    peers_.receive(datagram, now, [&](Peers::Addresses addresses, Bytes payload) {
        Rank* rank = crew_.find(static_cast<uint32_t>(addresses.to));
        // libmpi keeps within a window for each sender, which is why no rank can stall the link.
        if (!rank || rank->undelivered() > 2 * channel::remote_window * placement_.world_size()) {
            throw JobFailure(Reason::other,
                             "a rank on another node broke the rules of its channel");
        }
        rank->deliver(addresses.from, payload);
        crew_.attend_to(*rank);
    });
}

bool Job::serve(Rank& rank, Nanoseconds now) {
    bool link_is_full = false;
    const bool messages_done = rank.drain_mpi([&](channel::ProcessId to, Bytes payload) {
        const auto target = static_cast<uint32_t>(to);
        if (target >= placement_.world_size() || placement_.node_of(target) == exec_.node) {
            throw rank.scribbled();
        }
        link_is_full = !peers_.send(placement_.node_of(target),
                                    {channel::ProcessId{rank.number()}, to}, payload, now);
        return !link_is_full;
    });
    const bool output_done = drain_output(rank);
    serve_input(rank);
    more_to_do_ |= (!messages_done && !link_is_full) || (!output_done && output_credit_ > 0);

    // What a rank sent before it ended goes on its way even after mpirun has heard of the end.
    if (rank.has_ended() && output_done && !reported_[rank.slot()]) {
        reported_.set(rank.slot());
        tell(session_, rank.report());
    }
    return messages_done && output_done;
}

bool Job::drain_output(Rank& rank) {
    return rank.drain_system([&](bool is_error, Bytes data) {
        if (output_credit_ <= 0) {
            return false;
        }
        output_credit_ -= static_cast<int64_t>(data.size());
        tell(session_, wire::Output{rank.number(), is_error, data});
        return true;
    });
}

void Job::flush_output() {
    crew_.serve([&](Rank& rank) {
        output_credit_ = channel::Half::system_size;
        return drain_output(rank);
    });
}

/// mpirun reads its input only when rank 0 does, so a job leaves a script's input alone.
void Job::serve_input(Rank& rank) {
    if (rank.input_wanted() == 0) {
        return;
    }
    const Bytes unread = Bytes(input_).subspan(input_read_);
    if (rank.number() != 0) {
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
