#include "libmpi/pt2pt/engine.h"

namespace barempi::mpi {

Engine::Engine(Transport::Port& port, Profiler& profiler, const ObjectNames& names)
    : transport(port), flow_control(writer, pool, profiler.level() == Profiler::Level::none),
      active_messages(writer, pool, profiler),
      receiver(writer, flow_control, peers, active_messages, pool, profiler),
      progress(transport, backlog, sender, receiver, names), profiler_(profiler) {}

void Engine::start_send(Request& send) noexcept {
    if (profiler_.is_on()) {
        profiler_.note_send(send.peer->process, send.envelope.context, send.envelope.tag,
                            send.capacity);
    }
    // A rank that only sends gets here once in each lap of its ring, and so hears of a throttle in
    // time. An RTS goes out first, or the peer would wait for it while this rank copies the peer's
    // data.
    if (eager::suits(send)) {
        progress.poll();
    }
    sender.start(send);
}

/// Lets the proxy move the message while this rank computes. The proxy reads this hint when an
/// offer arrives. If it did so just before, the poll here finds that offer.
void Engine::expect(Request& receive) noexcept {
    if (receive.stage != Request::Stage::queued || !receive.peer || receive.has_gaps() ||
        !transport.moves_data(*receive.peer) || forgetting_ > 0) {
        return;
    }
    if (const auto ahead = receiver.matcher().count_ahead_of(receive.peer->queues, receive)) {
        receive.peer->is_expected = true;
        transport.expect(*receive.peer,
                         {receive.envelope.context, receive.envelope.tag, *ahead, 0,
                          address_of(receive.data), receive.capacity, address_of(&receive)});
    }
    progress.catch_up();
}

/// Any receive that is withdrawn could make an expectation wrong. When this returns, each receive
/// that the proxy has begun to fill has matched here too.
void Engine::forget_expectations(Peer& peer) noexcept {
    forgetting_++;
    progress.wait_to([&] { return transport.command(peer, channel::Routing::Kind::forget, {}); });
    const uint64_t asked = ++forgets_asked_;
    progress.wait([&] { return receiver.forgets_answered >= asked; });
    peer.is_expected = false;
    forgetting_--;
}

void Engine::cancel(Request& request) noexcept {
    if (request.is_receive && request.stage == Request::Stage::queued && !request.complete &&
        request.peer && request.peer->is_expected) {
        forget_expectations(*request.peer);
    }
    if (!request.complete) {
        request.is_receive ? receiver.cancel(request) : sender.cancel(request);
    }
}

void Engine::flush() {
    progress.wait([&] { return sender.is_flushed(); });
}

} // namespace barempi::mpi
