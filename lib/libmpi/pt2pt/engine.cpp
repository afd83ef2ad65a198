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

void Engine::cancel(Request& request) noexcept {
    if (!request.complete) {
        request.is_receive ? receiver.cancel(request) : sender.cancel(request);
    }
}

void Engine::flush() {
    progress.wait([&] { return sender.is_flushed(); });
}

} // namespace barempi::mpi
