#include "libmpi/rma/exposed_memory.h"

#include "libmpi/rma/replies.h"

namespace barempi::mpi::rma {

using Kind = Operation::Kind;

bool Dispatcher::take(Peer& from, Bytes payload) noexcept {
    const Operation operation = *barempi::take<Operation>(payload);
    if (operation.kind == Kind::reply || operation.kind == Kind::refusal) {
        pointer_to<Replies>(operation.replies)->take(operation, payload);
    } else if (operation.kind != Kind::wake) {
        const auto found = windows_.find(operation.window);
        if (found == windows_.end()) {
            abort_job(MPI_ERR_WIN, "another rank has used a window that this one has freed");
        }
        return found->second->serve(from, operation, payload);
    }
    return true;
}

ExposedMemory::ExposedMemory(Dispatcher& dispatcher, uint64_t window, LauncherClient* proxy)
    : dispatcher_(dispatcher), window_(window), proxy_(proxy) {
    dispatcher_.windows_[window] = this;
}

ExposedMemory::~ExposedMemory() {
    close();
    dispatcher_.windows_.erase(window_);
}

/// Returns false if the proxy has no memory for it.
bool ExposedMemory::tell_proxy(const Exposure& exposure) {
    return !proxy_ || proxy_->call_proxy(channel::SystemRequest::Kind::expose, window_,
                                         bytes_of(exposure)) != 0;
}

void ExposedMemory::open(uint64_t base) {
    if (!tell_proxy({Exposure::Change::open, base})) {
        throw std::bad_alloc();
    }
    base_ = base;
}

void ExposedMemory::close() {
    if (std::exchange(base_, std::nullopt)) {
        tell_proxy({Exposure::Change::close});
    }
}

void ExposedMemory::attach(uint64_t offset, uint64_t size) {
    if (!regions_.attach(offset, size)) {
        fail(MPI_ERR_RMA_ATTACH, "the memory overlaps some that is attached already");
    }
    if (!tell_proxy({Exposure::Change::attach, offset, size})) {
        regions_.detach(offset);
        throw std::bad_alloc();
    }
}

void ExposedMemory::detach(uint64_t offset) {
    if (!regions_.detach(offset)) {
        fail(MPI_ERR_BASE, "no attached memory begins at that address");
    }
    tell_proxy({Exposure::Change::detach, offset});
}

bool ExposedMemory::access(Peer& from, const Operation& operation, Bytes rest) {
    ActiveMessages& messages = engine_.active_messages;
    const Pieces pieces(reinterpret_cast<const Piece*>(rest.data()), operation.piece_count);
    size_t size = 0;
    for (const Piece piece : pieces) {
        if (!regions_.covers(piece)) {
            messages.send(from, {bytes_of(operation.answer(Kind::refusal))});
            return true;
        }
        size += operation.action.fetches ? piece.size : 0;
    }
    try {
        fetched_.resize(size);
    } catch (const std::bad_alloc&) {
        return false;
    }
    if (operation.has_reply && !messages.prepare(from, sizeof operation + size)) {
        return false;
    }
    apply(operation.action, base_.value_or(0), engine_.transport.update_lock_of(engine_.self().id),
          pieces, rest.subspan(pieces.size_bytes()), fetched_);
    if (operation.has_reply) {
        messages.send(from, {bytes_of(operation.answer(Kind::reply)), fetched_});
    }
    return true;
}

bool ExposedMemory::serve(Peer& from, const Operation& operation, Bytes rest) {
    if (operation.kind == Kind::access) {
        return access(from, operation, rest);
    }
    lock_.serve(from.process, operation, [&](ProcessId origin, const Operation& done) {
        engine_.active_messages.send(engine_.peers.at(origin),
                                     {bytes_of(done.answer(Kind::reply))});
    });
    return true;
}

} // namespace barempi::mpi::rma
