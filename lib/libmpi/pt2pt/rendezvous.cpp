#include "libmpi/pt2pt/rendezvous.h"

#include "sys_arch.h"

#include <cassert>

namespace barempi::mpi::rendezvous {
namespace {

/// An RTS has this for the address of data with gaps.
constexpr uint64_t must_be_streamed = UINT64_MAX;

/// The send that has been answered. If it was to be cancelled, this settles that too.
Request& answered_send(Peer& from, uint64_t address) {
    Request& send = *pointer_to<Request>(address);
    assert(send.peer == &from && !send.complete);
    if (send.stage == Request::Stage::cancelling) {
        from.cancelling.remove(send);
    }
    return send;
}

/// Asks the sender to copy too, if it is in MPI. The tag of that request is the copy's serial
/// number.
bool read_with_help(PacketWriter& writer, Peer& from, uint64_t address, MutableBytes out) {
    Transport& transport = writer.transport;
    channel::SharedCopy& copy = transport.own_copy();
    const uint32_t serial = copy.begin();
    (void)writer.try_write(from,
                           {.header = {PacketKind::help, {0, 0, static_cast<int32_t>(serial)}},
                            .send = address,
                            .receive = address_of(out.data()),
                            .size = out.size()});
    copy.work(serial, out.size(), [&](size_t offset, size_t size) {
        return transport.read(from, address + offset, out.subspan(offset, size));
    });
    std::optional<bool> outcome;
    for (unsigned polls = 1; !(outcome = copy.outcome(out.size())); polls++) {
        polls % 4096 == 0 ? transport.yield() : sys::arch::relax();
    }
    return *outcome;
}

/// Returns false if the data has to be streamed instead.
bool read_from_sender(PacketWriter& writer, Peer& from, uint64_t address, Request& receive) {
    constexpr size_t least_for_two_cores = 32 * kib;
    Transport& transport = writer.transport;
    const MutableBytes out{receive.data, receive.received()};
    if (out.empty() || address == must_be_streamed) {
        return out.empty();
    }
    auto use = [&](const std::byte* data) { return receive.ops->use_in_place(receive, data); };
    if (receive.ops && from.process != transport.self().id &&
        transport.read_in_place(from, address, use)) {
        return true;
    }
    const bool wants_help = out.size() >= least_for_two_cores && transport.could_help(from);
    return !receive.has_gaps() && ((wants_help && read_with_help(writer, from, address, out)) ||
                                   transport.read(from, address, out));
}

} // namespace

void touch_ends(Bytes buffer) {
    if (const volatile std::byte* bytes = buffer.data(); !buffer.empty()) {
        (void)std::byte{bytes[0]};
        (void)std::byte{bytes[buffer.size() - 1]};
    }
}

bool try_send_rts(PacketWriter& writer, Request& send) {
    using enum channel::Routing::Kind;
    ReadyToSend rts{send.capacity, send.has_gaps() ? must_be_streamed : address_of(send.data),
                    address_of(&send)};
    if (!send.has_gaps() && writer.transport.moves_data(*send.peer)) {
        touch_ends({send.data, send.capacity});
        rts.number = ++send.peer->offers;
    }
    if (!writer.try_write(*send.peer, {PacketKind::rts, send.envelope}, {bytes_of(rts)},
                          rts.number != 0 ? offer : packet)) {
        return false;
    }
    send.peer->sends.remove(send);
    send.stage = Request::Stage::rts_sent;
    return true;
}

void answer_rts(PacketWriter& writer, Peer& from, const ReadyToSend& rts, Request& receive) {
    receive.stage = Request::Stage::streaming;
    receive.peer = &from;
    if (receive.has_gaps()) {
        decline(writer, from, rts);
    } else if (rts.number != 0 && writer.transport.moves_data(from)) {
        touch_ends({receive.data, receive.received()});
        writer.send_read(from,
                         {rts, address_of(receive.data), receive.received(), address_of(&receive)});
        return;
    }
    const bool is_read = read_from_sender(writer, from, rts.address, receive);
    writer.send_control(from, {.header = {is_read ? PacketKind::fin : PacketKind::cts, {}},
                               .send = rts.send,
                               .receive = address_of(&receive),
                               .size = receive.received()});
    if (is_read) {
        receive.finish();
    }
}

/// The data goes out when this poll comes to the backlog.
void take_cts(PacketWriter& writer, Peer& from, const Control& cts) {
    Request& send = answered_send(from, cts.send);
    assert(cts.size <= send.capacity);
    send.stage = Request::Stage::streaming;
    send.capacity = cts.size; // It is less if the receive truncates the message.
    send.remote_receive = cts.receive;
    from.sends.push_back(send);
    writer.backlog.block(from);
}

bool try_send_data(PacketWriter& writer, Request& send) {
    Peer& to = *send.peer;
    const size_t piece = std::min(send.capacity - send.moved,
                                  writer.largest_payload(to) - sizeof send.remote_receive);
    if (!writer.try_write_data({PacketKind::data, {}}, bytes_of(send.remote_receive), send,
                               piece)) {
        return false;
    }
    if (send.moved == send.capacity) {
        to.sends.remove(send);
        send.finish();
    }
    return true;
}

void take_data(Bytes payload) {
    Request& receive = *pointer_to<Request>(*take<uint64_t>(payload));
    assert(fits(receive.moved, payload.size(), receive.received()));
    receive.copy_in(payload, receive.moved);
    receive.moved += payload.size();
    if (receive.moved == receive.received()) {
        receive.finish();
    }
}

void decline(PacketWriter& writer, Peer& from, const ReadyToSend& rts) {
    if (rts.number != 0 && writer.transport.moves_data(from)) {
        writer.send_read(from, {rts});
    }
}

void take_done(Peer& other, uint64_t request) {
    Request& done = *pointer_to<Request>(request);
    assert(!done.is_receive || (done.stage == Request::Stage::streaming && !done.complete));
    (done.is_receive ? done : answered_send(other, request)).finish();
}

void take_help(Transport& transport, Peer& from, const Control& help) {
    if (transport.may_write()) {
        transport.copy_of(from).work(
            help.header.envelope().tag, help.size, [&](size_t offset, size_t size) {
                return transport.write(from, help.receive + offset,
                                       {pointer_to(help.send + offset), size});
            });
    }
}

void take_fin(Peer& from, const Control& fin) {
    Request& send = answered_send(from, fin.send);
    send.cancelled = fin.header.kind() == PacketKind::cancelled;
    send.finish();
}

void cancel(PacketWriter& writer, Request& send) {
    Peer& to = *send.peer;
    if (to.watch == Peer::Watch::finalized) {
        send.finish_as_cancelled();
        return;
    }
    send.stage = Request::Stage::cancelling;
    to.cancelling.push_back(send);
    writer.send_control(to, {.header = {PacketKind::cancel, {}}, .send = address_of(&send)});
    writer.watch(to);
}

/// An RTS that such a peer has not answered by now has not matched.
void abandon_cancellations(Peer& peer) {
    while (Request* send = peer.cancelling.pop_front()) {
        send->finish_as_cancelled();
    }
}

} // namespace barempi::mpi::rendezvous
