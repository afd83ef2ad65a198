#include "server/mpiproxy/rma_server.h"

#include "libmpi/datatype/elements.h"

#include <mutex>

namespace barempi::proxy {
namespace {

using mpi::rma::Action;
using mpi::rma::Piece;

/// The holder of an update lock may share this core, and then runs only while the proxy sleeps. On
/// a slow node a lap outlasts a short pause, so the pause doubles for as long as nothing moves.
constexpr Nanoseconds shortest_pause = 50 * microsecond;
constexpr Nanoseconds longest_pause = 10 * millisecond;
constexpr size_t largest_access = 32 * kib;

JobFailure damaged_operation() {
    return {Reason::other, "a one-sided operation is damaged: look for a stray write"};
}

/// For an action on so many bytes.
mpi::Kernel kernel_of(const Action& action, size_t size) {
    const auto all = mpi::all_elements();
    const auto element = std::ranges::find(all, action.element, &mpi::Element::handle);
    const mpi::Kernel kernel = element != all.end() && size % element->size == 0
                                   ? element->kernel_for(action.op)
                                   : nullptr;
    return kernel ? kernel : throw damaged_operation();
}

} // namespace

void RmaServer::take(RecordHeader header, Bytes payload, Nanoseconds now) {
    const Parties parties{header.from, header.to};
    if (deferred_.contains(parties) || !try_to_serve(parties, payload, now)) {
        deferred_[parties].emplace_back(payload.begin(), payload.end());
    }
}

Nanoseconds RmaServer::step(Nanoseconds now) {
    for (auto each = deferred_.begin(); each != deferred_.end();) {
        auto& [parties, queue] = *each;
        while (!queue.empty() && try_to_serve(parties, queue.front(), now)) {
            queue.pop_front();
            pause_ = retry_ = 0;
        }
        each = queue.empty() ? deferred_.erase(each) : std::next(each);
    }
    if (is_idle()) {
        return never;
    }
    if (now >= retry_) {
        pause_ = std::clamp(2 * pause_, shortest_pause, longest_pause);
        retry_ = now + pause_;
    }
    return retry_;
}

bool RmaServer::try_to_serve(Parties parties, Bytes payload, Nanoseconds now) {
    Rank* rank = ranks_.find(static_cast<uint32_t>(parties.target));
    const auto operation = barempi::take<Operation>(payload);
    if (!operation) {
        throw damaged_operation();
    }
    ExposedWindows::Window* window = rank ? rank->windows.find(operation->window) : nullptr;
    if (!window) {
        throw outside_of_window(parties.origin, parties.target);
    }
    switch (operation->kind) {
    case Operation::Kind::access:
        return try_to_access(parties, *rank, *window, *operation, payload, now);
    case Operation::Kind::put:
        return transfers_.try_to_put(parties.origin, parties.target, *window, payload, now);
    case Operation::Kind::lock:
    case Operation::Kind::unlock:
        if (window->lock.waiting() > placement_.process_count()) {
            throw damaged_operation();
        }
        window->lock.serve(
            parties.origin, *operation, [&](formats::ProcessId origin, const Operation& done) {
                reply({origin, parties.target}, done.answer(Operation::Kind::reply), {}, now);
            });
        return true;
    default:
        throw damaged_operation();
    }
}

/// `rest` may lie in a rank's ring, so the pieces are copied before they are checked.
bool RmaServer::try_to_access(Parties parties, Rank& rank, const ExposedWindows::Window& window,
                              const Operation& operation, Bytes rest, Nanoseconds now) {
    const Action& action = operation.action;
    if (action.fetches && !router_.has_room_for(parties.origin)) {
        return false;
    }
    pieces_.clear();
    for (uint32_t count = operation.piece_count; count > 0; count--) {
        const auto piece = barempi::take<Piece>(rest);
        pieces_.push_back(piece ? *piece : throw damaged_operation());
        if (!window.regions.covers(*piece)) {
            reply(parties, operation.answer(Operation::Kind::refusal), {}, now);
            return true;
        }
    }
    std::unique_lock updating(rank.update_lock(), std::defer_lock);
    if (action.is_atomic && !updating.try_lock()) {
        return false;
    }
    apply(rank, window.base, action, rest);
    if (operation.has_reply) {
        reply(parties, operation.answer(Operation::Kind::reply),
              action.fetches ? Bytes(old_) : Bytes{}, now);
    }
    return true;
}

/// It works on a packed copy of `pieces_`, since only a copy may touch a rank's memory.
void RmaServer::apply(const Rank& rank, uint64_t base, const Action& action, Bytes in) {
    if (action.op == MPI_NO_OP && !action.fetches) {
        return;
    }
    size_t size = 0;
    for (const Piece piece : pieces_) {
        size += fits(size, piece.size, largest_access) ? piece.size : throw damaged_operation();
    }
    if (in.size() != (action.op == MPI_NO_OP ? 0 : action.compares ? 2 * size : size)) {
        throw damaged_operation();
    }
    if (action.fetches || action.compares || action.combines()) {
        old_.resize(size);
        for (size_t at = 0; const Piece piece : pieces_) {
            rank.read(base + piece.offset, std::span(old_).subspan(at, piece.size),
                      Rank::Use::window);
            at += piece.size;
        }
    }
    if (action.op == MPI_NO_OP || (action.compares && !std::ranges::equal(old_, in.last(size)))) {
        return;
    }
    if (action.combines()) {
        combined_.resize(size);
        kernel_of(action, size)(old_.data(), in.data(), combined_.data(), size);
        in = combined_;
    }
    for (const Piece piece : pieces_) {
        rank.write(base + piece.offset, in.first(piece.size), Rank::Use::window);
        in = in.subspan(piece.size);
    }
}

void RmaServer::reply(Parties parties, const Operation& answer, Bytes data, Nanoseconds now) {
    reply_.resize(sizeof answer + data.size());
    put(put(reply_, bytes_of(answer)), data);
    router_.route({parties.target, parties.origin, channel::Routing::Kind::rma_reply}, reply_, now);
}

} // namespace barempi::proxy
