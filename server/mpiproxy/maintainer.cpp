#include "server/mpiproxy/maintainer.h"

namespace barempi::proxy {

using wire::maintenance::Kind;
using wire::maintenance::Reply;
using wire::maintenance::Request;

Maintainer::Maintainer(const wire::Key& key, Reply facts, Stage stage)
    : key_(key), facts_(facts), stage_(std::move(stage)) {
    facts_.boot_id = wire::random_value<uint64_t>();
    start_over();
}

bool Maintainer::Transfer::is_named_by(const Request& request) const {
    return request.hash == head.hash && request.kernel_size == head.kernel_size &&
           request.archive_size == head.archive_size;
}

/// A new ticket makes every recorded request worthless.
void Maintainer::start_over() {
    transfer_.reset();
    facts_.ticket = wire::random_value<wire::maintenance::Ticket>();
}

void Maintainer::receive(UdpAddress from, Bytes datagram, bool is_busy, DatagramSender& network,
                         Nanoseconds now) {
    auto message = wire::maintenance::open(key_, datagram);
    if (const auto header = load<wire::PacketHeader>(datagram);
        !message && datagram.size() >= sizeof(Request)) {
        network.send(from, bytes_of(wire::PacketHeader{.version = wire::maintenance::version,
                                                       .type = wire::PacketType::wrong_key,
                                                       .id = header->id}));
    }
    const auto request = message ? take<Request>(*message) : std::nullopt;
    if (!request || request->kind < Kind::ask || request->kind > Kind::forced_reboot) {
        return;
    }
    const Verdict verdict = judge(*request, *message, is_busy, now);
    Reply reply = facts_;
    reply.id = request->id;
    reply.verdict = verdict;
    reply.received = transfer_ && transfer_->is_named_by(*request) ? transfer_->bytes.size() : 0;
    wire::maintenance::send(key_, bytes_of(reply), {}, from, network);
}

Maintainer::Verdict Maintainer::judge(const Request& request, Bytes data, bool is_busy,
                                      Nanoseconds now) {
    constexpr Nanoseconds delay = 300 * millisecond;
    if (request.kind == Kind::ask) {
        return is_busy || restart_ ? Verdict::busy : Verdict::fine;
    }
    if (request.ticket != facts_.ticket) {
        return Verdict::stale_ticket;
    }
    if (restart_) {
        const bool is_repeated =
            restart_->is_update ? request.kind == Kind::commit : request.kind >= Kind::reboot;
        return is_repeated ? Verdict::restarting : Verdict::busy;
    }
    const Verdict verdict = is_busy && request.kind != Kind::forced_reboot  ? Verdict::busy
                            : request.kind >= Kind::reboot                  ? Verdict::restarting
                            : request.board != facts_.board                 ? Verdict::other_board
                            : transfer_ && !transfer_->is_named_by(request) ? Verdict::interrupted
                            : request.kind == Kind::piece ? take_piece(request, data, now)
                                                          : commit();
    if (verdict == Verdict::restarting) {
        restart_ = {now + delay, request.kind == Kind::commit};
    } else if (verdict != Verdict::fine && verdict != Verdict::interrupted) {
        start_over();
    }
    return verdict;
}

/// Only the next piece counts, and the reply says which that is.
Maintainer::Verdict Maintainer::take_piece(const Request& request, Bytes data, Nanoseconds now) {
    constexpr Nanoseconds patience = 5 * second;
    if (!transfer_) {
        Transfer& fresh = transfer_.emplace(Transfer{request});
        try {
            fresh.bytes.reserve(fresh.size() <= wire::maintenance::largest_release
                                    ? fresh.size()
                                    : throw std::bad_alloc());
        } catch (const std::bad_alloc&) {
            return Verdict::no_memory;
        }
        crypto_generichash_blake2b_init(&fresh.hash, nullptr, 0, request.hash.size());
    }
    Transfer& transfer = *transfer_;
    if (!fits(request.offset, data.size(), transfer.size())) {
        return Verdict::damaged;
    }
    transfer.expiry = now + patience;
    if (request.offset == transfer.bytes.size()) {
        transfer.bytes.insert(transfer.bytes.end(), data.begin(), data.end());
        crypto_generichash_blake2b_update(&transfer.hash, wire::raw(data), data.size());
    }
    return Verdict::fine;
}

Maintainer::Verdict Maintainer::commit() {
    if (!transfer_ || transfer_->bytes.size() != transfer_->size()) {
        return Verdict::damaged;
    }
    wire::ContentHash hash{};
    crypto_generichash_blake2b_final(&transfer_->hash, hash.data(), hash.size());
    const Bytes release = transfer_->bytes;
    const size_t split = transfer_->head.kernel_size;
    return hash == transfer_->head.hash ? stage_(release.first(split), release.subspan(split))
                                        : Verdict::damaged;
}

Nanoseconds Maintainer::step(bool is_busy, Nanoseconds now) {
    if (restart_) {
        return restart_->time;
    }
    if (transfer_ && (is_busy || now >= transfer_->expiry)) {
        start_over();
    }
    return transfer_ ? transfer_->expiry : never;
}

} // namespace barempi::proxy
