// What the floors above ask of a transport. It moves packets and knows nothing of what is in them.
//
// The transport is chosen at compile time, so its calls are inlined: transport.h has the real one,
// and the unit tests put a fake one in front of that on the include path.
#pragma once

#include "libbase/bytes.h"
#include "libchannel/block.h"
#include "libchannel/host_call.h"
#include "libmpi/base/process_info.h"

#include <concepts>

namespace barempi::mpi {

inline size_t total_size(std::initializer_list<Bytes> parts) {
    size_t size = 0;
    for (const Bytes part : parts) {
        size += part.size();
    }
    return size;
}

/// Gets what a transport's `poll` finds. Packets from one process come in their order. A function
/// that returns false has done nothing, and gets the same packet again later.
template <typename R, typename Connection>
concept PacketReceiver = requires(R receiver, Connection& from, Bytes packet, ProcessId process) {
    { receiver.connection_to(process) } -> std::same_as<Connection&>;
    // A packet that came directly, and one that came through the proxies.
    { receiver.take(from, packet) } -> std::same_as<bool>;
    { receiver.take_from_proxy(from, packet) } -> std::same_as<bool>;
    // Whether it pays to look for another packet from the same process at once.
    { receiver.awaits_more(from) } -> std::same_as<bool>;
    // Any other record of the proxy's about that process.
    receiver.take_notice(from, channel::Routing::Kind::done, packet);
    // A part of the reply to `tell_proxy`.
    receiver.take_from_launcher(packet);
    // Asks for a call of `forget_departed` outside of any poll.
    receiver.expect_departures();
};

/// A transport also has `poll`, `drain` and `forget_departed`, which take a PacketReceiver.
template <typename T, typename Connection>
concept TransportInterface =
    requires(T transport, Connection& other, size_t size, Bytes bytes, MutableBytes room,
             uint64_t address, ProcessId process, channel::SystemRequest request,
             channel::Routing::Kind kind, channel::Expectation expectation) {
        // Who is where. A process on this node has a slot.
        { transport.self() } -> std::same_as<const ProcessInfo&>;
        { transport.slot_of(process) } -> std::same_as<std::optional<unsigned>>;
        { transport.ring_size() } -> std::same_as<size_t>;
        // The connection must not move afterwards.
        transport.connect(other);
        // Whether packets go straight to the other's memory, and not through the proxies.
        { transport.is_direct(other) } -> std::same_as<bool>;

        // Sending: reserve, write, commit. A reservation is null if there is no room now.
        { transport.largest_packet(other) } -> std::same_as<size_t>;
        { transport.reserve(other, size, kind) } -> std::same_as<std::byte*>;
        { transport.reserve_at_once(other, size) } -> std::same_as<std::byte*>;
        transport.commit(other, size);

        // Receiving from one process without a poll. `pop` returns true when a poll is due.
        { transport.can_peek(other) } -> std::same_as<bool>;
        { transport.peek(other) } -> std::same_as<Bytes>;
        { transport.pop(other, bytes) } -> std::same_as<bool>;

        // Reading another process's memory. The reads return false if that cannot be done.
        { transport.reads_cheaply(other) } -> std::same_as<bool>;
        { transport.read(other, address, room) } -> std::same_as<bool>;
        {
            transport.read_in_place(other, address, [](const std::byte*) { return true; })
        };
        // Copying with two cores at once.
        { transport.could_help(other) } -> std::same_as<bool>;
        { transport.own_copy() } -> std::same_as<channel::SharedCopy&>;
        { transport.copy_of(other) } -> std::same_as<channel::SharedCopy&>;
        { transport.may_write() } -> std::same_as<bool>;
        { transport.write(other, address, bytes) } -> std::same_as<bool>;

        // The proxy. The first two return false if there is no room now.
        { transport.tell_proxy(request, bytes) } -> std::same_as<bool>;
        { transport.command(other, kind, {bytes}) } -> std::same_as<bool>;
        // Whether the proxies move the data of long messages to and from that process.
        { transport.moves_data(other) } -> std::same_as<bool>;
        { transport.proxy_moves_data() } -> std::same_as<bool>;
        { transport.update_lock_of(process) } -> std::same_as<channel::UpdateLock&>;
        transport.expect(other, expectation);
        { transport.state() } -> std::same_as<channel::RankState&>;

        // Waiting: `announce_sleep`, poll once more, `sleep` if nothing came, and `end_sleep`.
        { transport.is_crowded() } -> std::same_as<bool>;
        { transport.spin_time() } -> std::same_as<Nanoseconds>;
        transport.yield();
        transport.announce_sleep();
        transport.sleep();
        transport.end_sleep();
        transport.wake_sleeper();
    };

} // namespace barempi::mpi
