// The transport of a real job, which implements interface.h over shared memory and the proxy.
//
// To a rank on this node (this one included) a packet goes through a ring of our own, and touches
// neither proxy nor kernel. To any other it goes through the proxy. That is also the way to a
// neighbour for whose ring the node had no memory.
#pragma once

#include "libbase/function_ref.h"
#include "libmpi/base/attachment.h"
#include "libmpi/transport/interface.h"
#include "libplatform/platform.h"

#include <bitset>
#include <vector>

namespace barempi::mpi {

/// The way to and from one process.
struct Connection {
    ProcessId process;
    bool is_local = false;

    // The rest is for the transport alone, and only about a process on this node.
    unsigned slot = 0;
    channel::Doorbell* bell = nullptr;
    channel::Producer out{}; ///< Has no credit until it is opened.
    channel::Consumer in{};
    bool out_is_open = false;
    bool out_has_failed = false;
    bool in_is_open = false;
    bool is_polled = false;
};

class Transport {
  public:
    using Port = const Attachment;

    explicit Transport(const Attachment& attachment);

    const ProcessInfo& self() const { return attachment_.info(); }
    channel::RankState& state() const { return state_; }
    size_t ring_size() const { return ring_size_; }
    std::optional<unsigned> slot_of(ProcessId process) const;
    void connect(Connection& connection);
    size_t largest_packet(const Connection& connection) const;

    /// It opens the ring to a neighbour at the first call.
    bool is_direct(Connection& connection) {
        return connection.out_is_open || open_ring(connection);
    }

    /// It works only on this node, and does not ask the receiver how far it has read.
    std::byte* reserve_at_once(Connection& connection, size_t size) {
        return connection.out.reserve_on_credit(size);
    }
    std::byte* reserve(Connection& connection, size_t size,
                       channel::Routing::Kind kind = channel::Routing::Kind::packet);

    void commit(Connection& connection, size_t size) {
        if (connection.out_is_open) [[likely]] {
            connection.out.commit(size);
            ring(connection);
        } else {
            commit_remote(size);
        }
    }

    static bool can_peek(const Connection& connection) { return connection.is_polled; }
    static Bytes peek(Connection& connection) { return connection.in.peek(); }
    /// Drops a neighbour's packet. Returns true once in each quarter of the ring.
    bool pop(Connection& connection, Bytes packet) {
        const bool has_made_room = connection.in.pop(packet);
        if (has_made_room) [[unlikely]] {
            ring(connection);
        }
        return has_made_room;
    }

    /// Takes a packet from each channel that has one, and more of a neighbour's while the receiver
    /// `awaits_more`. Returns whether anything happened.
    template <typename Receiver> bool poll(Receiver& receiver) {
        bool active = false;
        if (bell_.has_pending()) [[unlikely]] {
            bell_.take_pending([&](unsigned source) {
                if (source < channel::max_slots) {
                    if (const auto process = process_in(source); process != ProcessId::none) {
                        start_polling(receiver.connection_to(process));
                    }
                } else {
                    bell_.watch(channel::proxy_source);
                    polls_proxy_ = true;
                }
            });
            active = true;
        }
        for (Connection* connection : polled_) {
            for (Bytes packet;
                 !(packet = connection->in.peek()).empty() && receiver.take(*connection, packet);) {
                active = true;
                if (pop(*connection, packet) || !receiver.awaits_more(*connection)) {
                    break;
                }
            }
        }
        if (polled_.size() > most_polled) [[unlikely]] {
            active |= stop_polling_idle();
        }
        return (polls_proxy_ && poll_proxy(receiver)) || active;
    }

    /// Whether spinning would keep another thread from its core, or the job is not to spin at all.
    bool is_crowded() const {
        return spin_time_ == 0 || contended_.load(std::memory_order_relaxed) != 0;
    }
    Nanoseconds spin_time() const { return spin_time_; }
    static void yield() { sys::yield(); }
    /// Makes every sender wake this rank.
    void announce_sleep() { bell_.announce_sleep(); }
    /// Sleeps until something arrives or a full channel drains.
    void sleep() const { sys::wait(bell_.word(), channel::Doorbell::asleep); }
    void end_sleep();
    /// Another thread calls this to end the sleep.
    void wake_sleeper();

    /// Writes a record for the proxy itself, if there is room.
    [[nodiscard]] bool tell_proxy(const channel::SystemRequest& request, Bytes payload);
    /// The same for a record about that process.
    [[nodiscard]] bool command(const Connection& connection, channel::Routing::Kind kind,
                               std::initializer_list<Bytes> parts);
    bool proxy_moves_data() const { return attachment_.facts().proxy_moves_data != 0; }
    bool moves_data(const Connection& connection) const {
        return !connection.is_local && proxy_moves_data();
    }
    /// It fills in `records_taken`, and does not wake the proxy.
    void expect(const Connection& connection, channel::Expectation expectation);
    /// Makes the proxy look at the rank's phase.
    void alert_proxy() { ring_proxy(); }

    /// Takes what is left in the ring of a process that sends no more. Returns whether it could.
    template <typename Receiver> bool drain(Receiver& receiver, Connection& connection) {
        if (connection.is_local) {
            start_polling(connection);
        }
        for (Bytes packet; connection.in_is_open && !(packet = connection.in.peek()).empty();) {
            if (!receiver.take(connection, packet)) {
                return false;
            }
            (void)connection.in.pop(packet);
        }
        return true;
    }
    /// Drains the rings of spawned neighbours that have ended, and frees their slots. Returns false
    /// if one of them has to wait.
    template <typename Receiver> bool forget_departed(Receiver& receiver) {
        for (unsigned slot = 0; departed_.any() && slot < channel::max_slots; slot++) {
            if (!departed_[slot]) {
                continue;
            }
            Connection& connection = receiver.connection_to(process_in(slot));
            if (connection.is_local && drain(receiver, connection)) {
                disconnect(connection);
            }
            if (connection.is_local ||
                !tell_proxy({channel::SystemRequest::Kind::forgotten, 0, slot}, {})) {
                return false;
            }
            departed_.reset(slot);
        }
        return true;
    }

    /// Whether the two can read each other's memory without a system call, or a switch of threads.
    bool reads_cheaply(const Connection& connection) const {
        return connection.is_local && !is_crowded() && sys::on_node();
    }
    /// For a process on this node.
    channel::UpdateLock& update_lock_of(ProcessId process) const {
        return attachment_.doorbells().updates[process == self().id ? slot_ : *slot_of(process)];
    }
    /// Copies out of a neighbour's memory.
    bool read(const Connection& connection, uint64_t address, MutableBytes out);
    /// Whether that neighbour has a core of its own, with which it could write to this rank.
    bool could_help(const Connection& connection) const {
        return may_pull_ && connection.is_local && connection.slot != slot_ && !is_crowded() &&
               sys::accepts_writes();
    }
    channel::SharedCopy& own_copy() const { return attachment_.doorbells().copies[slot_]; }
    channel::SharedCopy& copy_of(const Connection& connection) const {
        return attachment_.doorbells().copies[connection.slot];
    }
    bool may_write() const { return may_push_; }
    /// Copies into a neighbour's memory.
    bool write(const Connection& connection, uint64_t address, Bytes data);
    /// Calls `use` with a pointer into a neighbour's memory, and returns its result.
    bool read_in_place(const Connection& connection, uint64_t address,
                       FunctionRef<bool(const std::byte*)> use) const;

  private:
    enum class Urgency { now, soon };

    /// Polling a ring is the quickest way to hear from it, but each one slows the others down.
    static constexpr size_t most_polled = 8;

    template <typename Receiver> [[gnu::noinline]] bool poll_proxy(Receiver& receiver) {
        const Bytes record = proxy_.in.peek();
        Bytes packet = record;
        const auto routing = take<channel::Routing>(packet);
        if (!routing || !deliver(receiver, *routing, packet)) {
            return false;
        }
        records_taken_++;
        if (proxy_.in.pop(record)) {
            ring_proxy(Urgency::soon);
        }
        return true;
    }

    template <typename Receiver>
    bool deliver(Receiver& receiver, channel::Routing routing, Bytes packet) {
        if (routing.kind != channel::Routing::Kind::packet) {
            receiver.take_notice(receiver.connection_to(routing.process), routing.kind, packet);
        } else if (routing.process != ProcessId::launcher) {
            return receiver.take_from_proxy(receiver.connection_to(routing.process), packet);
        } else if (load<channel::SystemReply>(packet)->caller == channel::departure_notice) {
            departed_.set(*load<uint32_t>(packet.subspan(sizeof(channel::SystemReply))));
            receiver.expect_departures();
        } else {
            receiver.take_from_launcher(packet);
        }
        return true;
    }

    void ring(const Connection& connection) const {
        if (connection.bell->ring(slot_)) [[unlikely]] {
            sys::wake(connection.bell->word());
        }
    }

    ProcessId process_in(unsigned slot) const;
    sys::Neighbour neighbour_of(const Connection& connection) const;
    bool has_joined(unsigned slot) const;
    bool open_ring(Connection& connection);
    void start_polling(Connection& connection);
    bool stop_polling_idle();
    std::byte* reserve_for_proxy(channel::Routing routing, size_t payload_size);
    void commit_remote(size_t size);
    void ring_proxy(Urgency urgency = Urgency::now);
    void disconnect(Connection& connection);

    const Attachment& attachment_;
    channel::RankState& state_ = attachment_.block().state;
    Nanoseconds spin_time_ = attachment_.facts().spin_ns;
    const std::atomic<uint32_t>& contended_ =
        sys::contention_flag(attachment_.facts().cores.main());
    unsigned slot_ = attachment_.facts().slot;
    size_t ring_size_ = attachment_.facts().peer_ring_size;
    channel::Doorbell& bell_ = attachment_.doorbells().mpi[slot_];
    channel::Endpoint proxy_;
    uint64_t records_taken_ = 0; // Of the proxy's.
    bool polls_proxy_ = false;
    bool may_pull_ = true;
    bool may_push_ = true;
    size_t awaited_room_ = 0;   // The largest record that has not fitted the ring to the proxy.
    Nanoseconds wake_cost_ = 0; // How long the proxy last kept us from our core.
    uint32_t wakes_ = 0;
    uint32_t expectations_ = 0;
    std::vector<Connection*> polled_; // The oldest first.
    std::bitset<channel::max_slots> departed_;
};

static_assert(TransportInterface<Transport&, Connection>);

} // namespace barempi::mpi
