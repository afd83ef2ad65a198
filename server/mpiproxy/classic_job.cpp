#include "server/mpiproxy/classic_job.h"

#include <ranges>

namespace barempi::proxy {
namespace {

constexpr formats::ProcessId host{0};
constexpr size_t most_kept_for_host = 64 * kib; // Beyond this the rank waits.
// Beyond this the rank fails, since the client cannot be made to wait.
constexpr size_t most_kept_for_rank = 16 * mib;
constexpr size_t most_queued = 256; // Beyond this, datagrams are lost.

/// The protocol has no flow control, and the client's socket holds some 90 full datagrams.
constexpr int burst = 16;
constexpr Nanoseconds burst_interval = 2 * millisecond;

JobPlan classic_plan(const core::Resources& resources) {
    return {.stack_size = 8 * mib,
            .peer_ring_size = channel::peer_ring_size(resources.cores),
            .boot_time = 0,
            .classic = true};
}

wire::Program program_of(std::string_view command) {
    wire::Program program;
    for (auto word : std::views::split(command.substr(0, command.find('\0')), ' ')) {
        if (!word.empty()) {
            program.arguments.emplace_back(word.begin(), word.end());
        }
    }
    program.path = program.arguments.empty() ? "" : program.arguments[0];
    return program;
}

} // namespace

ClassicJob::ClassicJob(Node& node, UdpAddress client)
    : node_(node), client_(client), ranks_(node, classic_plan(node.core.resources())) {}

bool ClassicJob::is_continued_by(UdpAddress from, const classic::Packet& exec) const {
    return from == client_ && as_text(exec.payload) == command_ &&
           exec.header.datatype == world_size_;
}

bool ClassicJob::is_over() const {
    return queue_.empty() &&
           std::ranges::all_of(members_, [](const auto& entry) { return entry.second.terminated; });
}

void ClassicJob::take(const classic::Packet& request) {
    if (request.header.operation == classic::Operation::exec) {
        command_ = as_text(request.payload);
        world_size_ = request.header.datatype;
    } else if (queue_.empty()) {
        pass_on(request);
        return;
    }
    if (queue_.size() < most_queued) {
        queue_.push_back({request.header, {request.payload.begin(), request.payload.end()}});
    }
}

void ClassicJob::take_queued() {
    for (; !queue_.empty(); queue_.pop_front()) {
        const Queued& next = queue_.front();
        if (next.header.operation != classic::Operation::exec) {
            pass_on({next.header, next.payload});
        } else if (node_.core.is_freeing() || !exec(next.header)) {
            return;
        }
    }
}

void ClassicJob::pass_on(const classic::Packet& request) {
    const classic::Header& header = request.header;
    auto found = members_.find(header.core);
    if (found == members_.end() || found->second.rank.number() != header.rank) {
        classic::refuse(node_.network, client_, header);
        return;
    }
    Member& member = found->second;
    if (header.operation == classic::Operation::send) {
        send(member, request);
    } else if (header.operation == classic::Operation::terminate) {
        terminate(member, header);
    } else if (header.count > 0) {
        // The client has one Recv pending at a time, so only a repeat can be overwritten here.
        member.recv = header;
    }
}

/// Does a slice of the work, and returns whether the client has its answer.
bool ClassicJob::exec(const classic::Header& header) {
    auto found = members_.find(header.core);
    const bool repeated = found != members_.end() && found->second.rank.number() == header.rank;
    try {
        if (!repeated && !start(header)) {
            return false;
        }
        classic::answer(node_.network, client_, header, classic::success);
    } catch (const std::exception& error) {
        builder_.reset();
        if (loading_) {
            ranks_.remove(*std::exchange(loading_, nullptr));
        }
        node_.settings.log("cannot start classic rank " + std::to_string(header.rank) + ": " +
                           error.what() + "\n");
        classic::refuse(node_.network, client_, header);
    }
    return true;
}

/// Returns null until the program is whole.
Image ClassicJob::fetch(const std::string& name) {
    Image image = node_.cache.find(hash_of_name(name));
    if (image) {
        return image;
    }
    if (!builder_) {
        builder_.emplace(node_.cache, node_.program_frame(name));
    }
    image = builder_->step();
    if (image) {
        builder_.reset();
        node_.cache.add(hash_of_name(name), image);
    }
    return image;
}

/// Returns whether the rank runs.
bool ClassicJob::start(const classic::Header& header) {
    if (!loading_) {
        loading_ = load(header);
    }
    if (!loading_ || !loading_->populate()) {
        return false;
    }
    members_.emplace(header.core, Member{*loading_});
    node_.core.start(std::exchange(loading_, nullptr)->slot());
    return true;
}

/// Returns null until the program is whole.
Rank* ClassicJob::load(const classic::Header& header) {
    if (header.core >= node_.core.resources().cores || members_.contains(header.core)) {
        throw JobFailure(Reason::other, "its core does not exist or is taken");
    }
    if (header.rank == 0 || header.rank >= world_size_ || ranks_.find(header.rank)) {
        throw JobFailure(Reason::other, "its number is outside the world or is taken");
    }
    const wire::Program program = program_of(command_);
    if (!node_.settings.programs.contains(program.path)) {
        throw JobFailure(Reason::no_such_program, "its program is not in the image");
    }
    const Image image = fetch(program.path);
    return image ? &ranks_.add({header.rank, world_size_, {header.core, 1}, program, image})
                 : nullptr;
}

void ClassicJob::send(Member& member, const classic::Packet& request) {
    const uint64_t size = classic::element_size(request.header.datatype) * request.header.count;
    if (request.header.count == 0 || member.failed) {
        return;
    }
    try {
        member.failed = size == 0 || size > request.payload.size() ||
                        member.rank.undelivered() > most_kept_for_rank;
        if (!member.failed) {
            member.rank.deliver({host}, request.payload.first(size));
            ranks_.mark_pending(member.rank);
        }
    } catch (const std::bad_alloc&) {
        member.failed = true;
    }
}

/// The rank's memory stays until the job is over, as others may be reading its rings.
void ClassicJob::terminate(Member& member, const classic::Header& header) {
    const wire::RankEnded& report = member.rank.report();
    const bool crashed = member.rank.has_ended() && !member.terminated &&
                         (report.ending.cause != sys::Cause::exited || report.ending.code != 0);
    member.failed |= crashed;
    member.terminated = true;
    member.recv.reset();
    node_.core.stop(member.rank.slot());
    classic::answer(node_.network, client_, header,
                    member.failed ? classic::io_error : classic::success);
}

Nanoseconds ClassicJob::step(Nanoseconds now) {
    take_queued();
    bool more = !queue_.empty();
    ranks_.serve([&](Rank& rank) {
        if (&rank == loading_) {
            return true;
        }
        Member& member = members_.at(rank.loaded().core);
        const bool done = serve(member);
        more |= !done && member.to_host.size() < most_kept_for_host;
        return done;
    });
    try {
        more |= ranks_.serve_segments();
    } catch (const std::exception& error) {
        node_.settings.log(std::string(error.what()) + "\n");
        more = true;
    }

    if (now >= next_burst_) {
        int sent = 0;
        for (auto& [core, member] : members_) {
            while (sent < burst && answer_recv(member)) {
                sent++;
            }
        }
        next_burst_ = now + burst_interval * sent / burst;
        more |= sent > 0;
    } else if (std::ranges::any_of(members_,
                                   [](auto& entry) { return entry.second.recv.has_value(); })) {
        return more ? now : next_burst_;
    }
    return more ? now : never;
}

bool ClassicJob::serve(Member& member) {
    Rank& rank = member.rank;
    try {
        const bool messages_done = rank.drain_mpi([&](channel::Routing, Bytes payload) {
            const bool has_room = member.to_host.size() < most_kept_for_host;
            if (has_room) {
                member.to_host.insert(member.to_host.end(), payload.begin(), payload.end());
            }
            return has_room;
        });
        const bool output_done = rank.drain_system(
            [&](bool, Bytes text) {
                node_.settings.log(as_text(text));
                return true;
            },
            [&](uint32_t caller, Bytes request) {
                return libraries_.answer(rank, caller, request);
            });
        if (rank.input_wanted() > 0) {
            rank.give_input({});
        }
        if (rank.has_ended() && messages_done && !std::exchange(member.drained, true) &&
            !rank.report().abort_reason.empty()) {
            node_.settings.log(rank.report().abort_reason + "\n");
        }
        return messages_done && output_done;
    } catch (const std::exception& error) {
        node_.settings.log(std::string(error.what()) + "\n");
        node_.core.stop(rank.slot());
        member.failed = true;
        return true;
    }
}

/// Returns whether it sent a datagram.
bool ClassicJob::answer_recv(Member& member) {
    if (!member.recv) {
        return false;
    }
    classic::Header reply = *member.recv;
    const size_t element = classic::element_size(reply.datatype);
    if (element == 0 || member.failed || (member.drained && member.to_host.size() < element)) {
        member.recv.reset();
        classic::refuse(node_.network, client_, reply);
        return true;
    }
    // The client looks for element j at *byte* j, which is right for one int and for any chars.
    const size_t most = element == 1 ? classic::largest_payload : 1;
    reply.result = classic::success;
    reply.count = std::min({size_t{reply.count}, member.to_host.size() / element, most});
    if (reply.count == 0) {
        return false;
    }
    std::array<std::byte, sizeof reply + classic::largest_payload> datagram{};
    const auto end = member.to_host.begin() + static_cast<ptrdiff_t>(reply.count * element);
    std::copy(member.to_host.begin(), end, put(datagram, bytes_of(reply)).begin());
    member.to_host.erase(member.to_host.begin(), end);
    node_.network.send(client_, std::span(datagram).first(sizeof reply + reply.count * element));
    member.recv->count -= reply.count;
    if (member.recv->count == 0) {
        member.recv.reset();
    }
    return true;
}

} // namespace barempi::proxy
