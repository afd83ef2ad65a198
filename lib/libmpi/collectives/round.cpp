#include "libmpi/collectives/round.h"

#include "libmpi/error.h"

namespace barempi::mpi::collectives {

Round::Round(Communicator& communicator, Kind kind)
    : communicator_(communicator), engine_(communicator.engine()),
      envelope_{communicator.collective_context(), communicator.rank(),
                static_cast<int32_t>(kind)} {
    if (communicator.is_classic) {
        fail(MPI_ERR_UNSUPPORTED_OPERATION, "a classic rank 0 takes part in no collective");
    }
}

Request Round::request_for(const std::byte* data, size_t size) const {
    return {.envelope = envelope_, .data = const_cast<std::byte*>(data), .capacity = size};
}

void Round::swap(int to, Bytes out, int from, MutableBytes in) {
    Request send = request_for(out.data(), out.size());
    Request receive = request_for(in.data(), in.size());
    send.complete = to == nobody || engine_.send_at_once(communicator_.peer(to), envelope_, out);
    receive.complete = from == nobody;
    if (!receive.complete) {
        engine_.start_receive(&communicator_.peer(from), receive);
    }
    if (!send.complete) {
        engine_.start_send(communicator_.peer(to), send);
    }
    engine_.wait([&] { return receive.complete && send.complete; });
    note(receive.message_size, receive.capacity);
}

/// The engine points to each, so they must never move.
Request& Round::add(const Request& request) {
    started_.reserve(2 * static_cast<size_t>(size()));
    return started_.emplace_back(request);
}

void Round::start_send(int to, Bytes out) {
    Peer& peer = communicator_.peer(to);
    if (!engine_.send_at_once(peer, envelope_, out)) {
        engine_.start_send(peer, add(request_for(out.data(), out.size())));
    }
}

void Round::start_receive(int from, MutableBytes in) {
    engine_.start_receive(&communicator_.peer(from), add(request_for(in.data(), in.size())));
}

void Round::wait() {
    for (const Request& request : started_) {
        engine_.wait_for(request);
        note(request.message_size, request.capacity);
    }
    started_.clear();
}

void Round::copy(Bytes from, MutableBytes to) {
    note(from.size(), to.size());
    if (from.data() != to.data()) {
        sys::copy(to.data(), from.data(), std::min(from.size(), to.size()));
    }
}

void Round::note(size_t message_size, size_t capacity) {
    if (message_size > capacity) {
        overlong_ = message_size;
        room_ = capacity;
    }
}

void Round::finish() const {
    if (overlong_ > 0) {
        fail(MPI_ERR_TRUNCATE, "a rank sent %zu bytes where this one has room for %zu", overlong_,
             room_);
    }
}

} // namespace barempi::mpi::collectives
