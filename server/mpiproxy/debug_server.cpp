#include "server/mpiproxy/debug_server.h"

namespace barempi::proxy {

std::string DebugServer::peek(const Rank& rank, uint64_t address, size_t size) const {
    std::string data(std::min(size, wire::Debug::largest), '\0');
    for (size_t done = 0, piece = 0; done < data.size(); done += piece) {
        piece = std::min(data.size() - done, sys::page_size - (address + done) % sys::page_size);
        if (!node_.core.read(rank.slot(), address + done,
                             std::as_writable_bytes(std::span(data).subspan(done, piece)))) {
            data.resize(done);
        }
    }
    return data;
}

void DebugServer::take(const wire::Debug& request, Nanoseconds now) {
    using Kind = wire::Debug::Kind;
    wire::DebugAnswer answer{request.serial};
    Rank* rank = node_.core.reaches_ranks() ? ranks_.find(request.rank) : nullptr;
    if (rank && request.kind == Kind::peek) {
        answer = {request.serial, true, peek(*rank, request.address, request.size),
                  rank->state().journal, std::min(now, rank->ended_at)};
    } else if (rank && request.kind == Kind::poke) {
        answer.is_done = node_.core.write(rank->slot(), request.address, request.data);
    } else if (rank && !rank->has_ended() && request.kind == Kind::halt) {
        rank->halting().is_wanted = 1;
        node_.core.alert(rank->state());
        answer.is_done = true;
    } else if (rank && !rank->has_ended() && request.kind == Kind::order) {
        open_order_ = {request.rank, request.serial};
        rank->halting().orders++;
        node_.core.wake(rank->halting().orders);
        return;
    }
    tell(session_, answer);
}

/// A rank answers an order before it halts again, so the counters are read the other way round.
void DebugServer::serve(Rank& rank) {
    const channel::Halting& halting = rank.halting();
    const uint32_t halts = halting.halts;
    if (open_order_ && open_order_->first == rank.number() &&
        (halting.answers == halting.orders || rank.has_ended())) {
        tell(session_, wire::DebugAnswer{std::exchange(open_order_, std::nullopt)->second,
                                         halting.answers == halting.orders});
    }
    if (rank.debug_mode() != formats::debug::Mode::off &&
        std::exchange(rank.halts_told, halts) != halts) {
        tell(session_, wire::Halted{rank.number(), halting.mailbox});
    }
}

} // namespace barempi::proxy
