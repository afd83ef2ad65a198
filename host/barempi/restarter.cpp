#include "host/barempi/restarter.h"

#include "host/common/problem.h"
#include "libbase/printable.h"

namespace barempi::host {
namespace {

using wire::maintenance::Kind;
using wire::maintenance::piece_size;
using wire::maintenance::Verdict;

constexpr Nanoseconds retry_interval = 100 * millisecond;
constexpr uint64_t window = 32 * piece_size;

std::string text_of(const wire::maintenance::Name& name) {
    return printable(field_text(name));
}

} // namespace

Restarter::Restarter(NodeTarget target, Kind goal, Supply supply, Nanoseconds now)
    : target_(std::move(target)), goal_(goal), supply_(std::move(supply)) {
    enter(Phase::asking, now);
}

/// Each phase has an id of its own, so that no late reply counts.
void Restarter::enter(Phase phase, Nanoseconds now) {
    phase_ = phase;
    request_.id = wire::random_value<uint64_t>();
    retry_ = last_progress_ = now;
}

void Restarter::end(Phase phase, std::string outcome) {
    phase_ = phase;
    outcome_ = std::move(outcome);
}

void Restarter::receive(Bytes datagram, Nanoseconds now) {
    const auto header = load<wire::PacketHeader>(datagram);
    if (is_over() || !header || header->id != request_.id) {
        return;
    }
    const auto message = wire::maintenance::open(target_.key, datagram);
    if (const auto reply = load<Reply>(message.value_or(Bytes{}));
        reply && reply->kind == Kind::reply) {
        take(*reply, now);
    } else if (datagram.size() == sizeof *header && phase_ == Phase::asking) {
        take_complaint(*header);
    }
}

/// These are not authenticated, so one alone is not believed.
void Restarter::take_complaint(const wire::PacketHeader& header) {
    if (++complaints_ >= 5) {
        end(Phase::failed, header.version == wire::maintenance::version
                               ? "has another key; name the file of its key with --key"
                               : "has a release from before barempi update; write its image anew "
                                 "once, with barempi image");
    }
}

void Restarter::take(const Reply& reply, Nanoseconds now) {
    constexpr unsigned most_attempts = 4;
    if (phase_ == Phase::asking) {
        begin(reply, now);
    } else if (reply.boot_id != before_.boot_id && phase_ >= Phase::ordering) {
        take_new_boot(reply);
    } else if (phase_ == Phase::awaiting || phase_ == Phase::queued) {
        return;
    } else if (reply.verdict == Verdict::stale_ticket && ++attempts_ < most_attempts) {
        enter(Phase::asking, now);
    } else if (reply.verdict == Verdict::restarting) {
        enter(Phase::awaiting, now);
    } else if (reply.verdict != Verdict::fine) {
        end(Phase::failed, refusal(reply));
    } else if (is_sending() && reply.received >= release_->bytes.size()) {
        enter(Phase::ordering, now);
    } else if (reply.received > received_) {
        received_ = reply.received;
        last_progress_ = now;
        retry_ = now + retry_interval;
    }
}

void Restarter::begin(const Reply& reply, Nanoseconds now) {
    before_ = reply;
    request_.ticket = reply.ticket;
    if (goal_ != Kind::commit) {
        enter(Phase::ordering, now);
        return;
    }
    try {
        release_ = &supply_(reply);
    } catch (const std::runtime_error& problem) {
        end(Phase::failed, fmt::format("is left as it is: {}", problem.what()));
        return;
    }
    request_.board = wire::maintenance::to_name(release_->board);
    request_.hash = release_->hash;
    request_.kernel_size = release_->kernel_size;
    request_.archive_size = release_->bytes.size() - release_->kernel_size;
    sent_ = received_ = 0;
    enter(Phase::queued, now);
}

void Restarter::take_new_boot(const Reply& reply) {
    if (goal_ != Kind::commit) {
        end(Phase::done, fmt::format("has rebooted, and runs {}", text_of(reply.release)));
    } else if ((reply.flags & Reply::is_updated) != 0) {
        end(Phase::done, fmt::format("ran {}, and now runs {}", text_of(before_.release),
                                     text_of(reply.release)));
    } else {
        end(Phase::failed, fmt::format("has booted {} from its own image, since the update did not "
                                       "start; its console says why",
                                       text_of(reply.release)));
    }
}

std::string Restarter::refusal(const Reply& reply) const {
    const std::string why = [&]() -> std::string {
        switch (reply.verdict) {
        case Verdict::busy:
            return goal_ == Kind::commit ? "it has a job; try again when that is over"
                                         : "it has a job; wait for its end, or give --force";
        case Verdict::other_board:
            return fmt::format("it is a {}, and the update is for {}", text_of(reply.board),
                               text_of(request_.board));
        case Verdict::damaged:
            return "the update is damaged; install BareMPI anew on this host";
        case Verdict::no_memory:
            return "it has too little free memory for the update; try after barempi reboot";
        case Verdict::interrupted:
        case Verdict::stale_ticket:
            return "another update or a job keeps interrupting this";
        default:
            return fmt::format("it refuses for a reason that only a later release knows ({})",
                               static_cast<uint32_t>(reply.verdict));
        }
    }();
    return "is left as it is: " + why;
}

void Restarter::send(DatagramSender& network, Kind kind, Bytes data) {
    request_.kind = kind;
    request_.offset = sent_;
    wire::maintenance::send(target_.key, bytes_of(request_), data, target_.address, network);
}

Nanoseconds Restarter::transmit(DatagramSender& network, bool has_turn, Nanoseconds now) {
    if (phase_ == Phase::queued && has_turn) {
        enter(Phase::sending, now);
    }
    if (is_over() || phase_ == Phase::queued) {
        return never;
    }
    // A PC's firmware may take minutes.
    const Nanoseconds patience = phase_ == Phase::asking     ? 4 * second
                                 : phase_ != Phase::awaiting ? 20 * second
                                 : goal_ == Kind::commit     ? 90 * second
                                                             : 300 * second;
    if (now > last_progress_ + patience) {
        end(Phase::failed,
            phase_ == Phase::asking
                ? fmt::format(
                      "does not answer on UDP {}; check that it is up, and its address and port",
                      to_string(target_.address))
            : phase_ == Phase::awaiting
                ? fmt::format("has not come back at its address in {} s; barempi scan may find it, "
                              "and a power cycle starts its own image",
                              patience / second)
                : "has fallen silent");
        return never;
    }
    if (now >= retry_) {
        retry_ = now + retry_interval;
        sent_ = received_;
        if (!is_sending()) {
            send(network, phase_ == Phase::ordering ? goal_ : Kind::ask);
        }
    }
    for (sent_ = std::max(sent_, received_);
         is_sending() && sent_ < std::min<uint64_t>(received_ + window, release_->bytes.size());
         sent_ += piece_size) {
        const Bytes rest = Bytes(release_->bytes).subspan(sent_);
        send(network, Kind::piece, rest.first(std::min(rest.size(), piece_size)));
    }
    return retry_;
}

} // namespace barempi::host
