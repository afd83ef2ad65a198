// Point-to-point communication as a whole. It owns the parts, each of which uses only those that
// are declared before it, and has the calls that need several of them.
//
// Nothing here throws. Requests may live on a caller's stack, so an operation is never abandoned
// half done. What there is no memory for waits, or makes do with the emergency pool.
#pragma once

#include "libmpi/pt2pt/progress.h"

namespace barempi::mpi {

class Engine {
  public:
    Engine(Transport::Port& port, Profiler& profiler, const ObjectNames& names);

    const ProcessInfo& self() const { return transport.self(); }

    /// The fast path of a send. If it returns false, nothing has happened: use `start_send`.
    bool send_at_once(Peer& to, const Envelope& envelope, Bytes data) noexcept {
        return eager::send_at_once(transport, to, envelope, data);
    }
    /// The fast path of a receive: takes an eager message straight from a neighbour's ring, if it
    /// is there within a moment. Returns the message's size, and sets `envelope` to its own.
    std::optional<size_t> receive_at_once(Peer& from, Envelope& envelope,
                                          MutableBytes room) noexcept;

    /// The request must not move until it is complete.
    void start_send(Request& send) noexcept;
    void start_receive(Request& receive) noexcept {
        receiver.start(receive);
        if (receive.capacity > FlowControl::largest_remote_eager) [[unlikely]] {
            expect(receive);
        }
    }
    /// Unless it has matched, the request becomes complete and cancelled.
    void cancel(Request& request) noexcept;
    /// Waits until all that this rank owes to others is in the transport.
    void flush();

    EmergencyPool pool;
    Transport transport;
    Backlog backlog;
    PacketWriter writer{transport, backlog};
    FlowControl flow_control;
    PeerTable peers{transport, flow_control, pool};
    ActiveMessages active_messages;
    Sender sender{writer, flow_control, active_messages};
    Receiver receiver;
    Progress progress;

  private:
    void expect(Request& receive) noexcept;
    void forget_expectations(Peer& peer) noexcept;

    Profiler& profiler_;
    uint64_t forgets_asked_ = 0;
    unsigned forgetting_ = 0; // How many threads are in `forget_expectations`.
};

inline std::optional<size_t> Engine::receive_at_once(Peer& from, Envelope& envelope,
                                                     MutableBytes room) noexcept {
    constexpr unsigned most_polls = 256;
    if (!transport.can_peek(from) || backlog.is_pending ||
        !receiver.matcher().is_clear_for(from.queues)) [[unlikely]] {
        return std::nullopt;
    }
    Bytes packet = transport.peek(from);
    for (unsigned polls = 0; packet.empty(); packet = transport.peek(from)) {
        if (++polls == most_polls || transport.is_crowded()) [[unlikely]] {
            return std::nullopt;
        }
    }
    const auto& header = *reinterpret_cast<const PacketHeader*>(packet.data());
    const Envelope& message = header.eager_envelope();
    const size_t size = packet.size() - sizeof header;
    if (message.context != envelope.context ||
        (message.tag != envelope.tag && envelope.tag != MPI_ANY_TAG) || size > room.size())
        [[unlikely]] {
        return std::nullopt;
    }
    envelope = message;
    sys::copy(room.data(), packet.data() + sizeof header, size);
    transport.state().packets_taken.add();
    if (transport.pop(from, packet)) [[unlikely]] {
        progress.poll(); // Otherwise a steady stream from one peer would shut out the others.
    }
    return size;
}

} // namespace barempi::mpi
