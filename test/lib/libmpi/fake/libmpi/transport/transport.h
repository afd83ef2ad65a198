// The transport of the unit tests, over the simulated network. Its folder comes first on their
// include path, so all of libmpi above the transport is built against it.
#pragma once

#include "libbase/function_ref.h"
#include "libmpi/transport/interface.h"
#include "libplatform/platform.h"
#include "test/lib/libmpi/fake/network.h"

#include <cstring>

namespace barempi::mpi {

struct Connection {
    ProcessId process;
    bool is_local = false;
};

class Transport {
  public:
    struct Port {
        fake::Network& network;
        ProcessInfo info;
    };

    explicit Transport(Port& port) : network_(port.network), self_(port.info) {}

    const ProcessInfo& self() const { return self_; }
    channel::RankState& state() { return state_; }
    static size_t ring_size() { return fake::Network::ring_size; }
    std::optional<unsigned> slot_of(ProcessId process) const {
        const auto other = static_cast<int>(process);
        return network_.node_of(other) == network_.node_of(rank_) ? std::optional<unsigned>(other)
                                                                  : std::nullopt;
    }
    void connect(Connection& other) const { other.is_local = slot_of(other.process).has_value(); }
    static bool is_direct(const Connection& other) { return other.is_local; }

    static size_t largest_packet(const Connection& to) {
        return to.is_local ? ring_size() / 4 : 32 * kib;
    }
    std::byte* reserve(Connection& to, size_t size, channel::Routing::Kind /*kind*/ = {}) {
        reserved_.resize(size);
        return network_.has_room(rank_, rank_of(to), size) ? reserved_.data() : nullptr;
    }
    std::byte* reserve_at_once(Connection& to, size_t size) {
        return to.is_local ? reserve(to, size) : nullptr;
    }
    void commit(Connection& to, size_t /*size*/) {
        network_.send(rank_of(to), {rank_, std::exchange(reserved_, {})});
    }

    static bool can_peek(const Connection& from) { return from.is_local; }
    Bytes peek(Connection& from) {
        const auto& ring = ring_from(from);
        return ring.empty() ? Bytes{} : Bytes(ring.front().bytes);
    }
    bool pop(Connection& from, Bytes /*packet*/) {
        network_.pop(ring_from(from), rank_);
        return ++pops_ % 16 == 0;
    }

    template <typename Receiver> bool poll(Receiver& receiver) {
        network_.yield(rank_);
        bool was_active = false;
        for (const auto& [other, ring] : network_.rings_to(rank_)) {
            if (!ring.packets.empty()) {
                was_active |= take_from_ring(receiver, receiver.connection_to(id_of(other)));
            }
        }
        auto& queue = network_.from_proxy(rank_);
        if (queue.empty()) {
            return was_active;
        }
        Connection& from = receiver.connection_to(id_of(queue.front().from));
        if (queue.front().kind != channel::Routing::Kind::packet) {
            receiver.take_notice(from, queue.front().kind, queue.front().bytes);
        } else if (!receiver.take_from_proxy(from, queue.front().bytes)) {
            return was_active;
        }
        network_.pop(queue, rank_);
        records_taken_++;
        return true;
    }
    template <typename Receiver> bool drain(Receiver& receiver, Connection& from) {
        while (take_from_ring(receiver, from)) {
        }
        return peek(from).empty();
    }
    /// No rank is spawned here, so none departs.
    template <typename Receiver> static bool forget_departed(Receiver& /*receiver*/) {
        return true;
    }

    bool reads_cheaply(const Connection& other) const {
        return other.is_local && network_.cluster().allows_reads;
    }
    bool read(const Connection& from, uint64_t address, MutableBytes out) const {
        if (could_help(from)) {
            network_.yield(rank_);
        }
        return read_in_place(from, address, [&](const std::byte* data) {
            network_.charge_copy(rank_, out.size());
            return std::memcpy(out.data(), data, out.size()) != nullptr;
        });
    }
    bool read_in_place(const Connection& from, uint64_t address,
                       FunctionRef<bool(const std::byte*)> use) const {
        return reads_cheaply(from) && use(pointer_to(address));
    }
    /// The model is that of a node, so only seeded runs have this.
    bool could_help(const Connection& other) const {
        return reads_cheaply(other) && other.process != self_.id && network_.cluster().seed;
    }
    channel::SharedCopy& own_copy() { return network_.copies[rank_]; }
    channel::SharedCopy& copy_of(const Connection& other) {
        return network_.copies[rank_of(other)];
    }
    static bool may_write() { return true; }
    /// Every third rank is forbidden to.
    bool write(const Connection& /*to*/, uint64_t address, Bytes data) {
        yield();
        return rank_ % 3 != 2 && std::memcpy(pointer_to(address), data.data(), data.size());
    }

    /// There is no mpirun to call.
    [[noreturn]] static bool tell_proxy(const channel::SystemRequest& /*request*/,
                                        Bytes /*payload*/) {
        std::abort();
    }
    bool command(const Connection& other, channel::Routing::Kind kind,
                 std::initializer_list<Bytes> parts) {
        std::vector<std::byte> copy;
        for (const Bytes part : parts) {
            copy.insert(copy.end(), part.begin(), part.end());
        }
        network_.ask_proxy(rank_, [kind, about = rank_of(other), copy](fake::Proxy& proxy) {
            proxy.serve(about, kind, copy);
        });
        return true;
    }
    bool moves_data(const Connection& other) const {
        return !other.is_local && network_.cluster().proxies_move_data;
    }
    static bool proxy_moves_data() { return false; }
    /// No fiber is interrupted while it holds one.
    static channel::UpdateLock& update_lock_of(ProcessId /*process*/) {
        static channel::UpdateLock lock;
        return lock;
    }
    void expect(const Connection& other, channel::Expectation expectation) {
        expectation.records_taken = records_taken_;
        command(other, channel::Routing::Kind::expect, {bytes_of(expectation)});
    }
    void alert_proxy() { network_.ask_proxy(rank_, &fake::Proxy::note_finalized); }

    /// Spinning would read the real clock, so a rank sleeps at once.
    static bool is_crowded() { return true; }
    static Nanoseconds spin_time() { return 0; }
    void yield() { network_.yield(rank_); }
    void announce_sleep() { network_.announce_sleep(rank_); }
    void sleep() { network_.sleep(rank_); }
    static void end_sleep() {}
    static void wake_sleeper() {}

  private:
    static int rank_of(const Connection& other) { return static_cast<int>(other.process); }
    static ProcessId id_of(int rank) { return ProcessId{static_cast<uint32_t>(rank)}; }
    fake::Network::Queue& ring_from(const Connection& other) const {
        return network_.rings_to(rank_)[rank_of(other)].packets;
    }

    template <typename Receiver> bool take_from_ring(Receiver& receiver, Connection& from) {
        const Bytes packet = peek(from);
        const bool is_taken = !packet.empty() && receiver.take(from, packet);
        if (is_taken) {
            pop(from, packet);
        }
        return is_taken;
    }

    fake::Network& network_;
    ProcessInfo self_;
    int rank_ = static_cast<int>(self_.id);
    channel::RankState state_{};
    std::vector<std::byte> reserved_;
    unsigned pops_ = 0;
    uint64_t records_taken_ = 0;
};

static_assert(TransportInterface<Transport&, Connection>);

} // namespace barempi::mpi
