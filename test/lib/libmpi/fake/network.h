// A simulated cluster for the unit tests of libmpi. Each rank is a fiber, and all share one
// simulated clock. Only the packets from one rank to another keep their order.
#pragma once

#include "libbase/time.h"
#include "test/lib/libmpi/fake/fiber.h"
#include "test/lib/libmpi/fake/proxy.h"

#include <deque>
#include <list>
#include <map>
#include <optional>
#include <random>
#include <span>
#include <vector>

namespace barempi::mpi::fake {

struct Cluster {
    std::vector<uint8_t> node_of_rank;
    /// On Linux, ranks may be forbidden to read each other's memory.
    bool allows_reads = true;
    /// On Linux, proxies do not.
    bool proxies_move_data = true;
    /// It decides how long everything takes. Without one, the model below does.
    std::optional<unsigned> seed{};
};

/// Cores that copy 10 GB/s, and a card of 10 Gbit/s in each node.
namespace model {
constexpr Nanoseconds packet_time = 100; ///< What a packet costs a core at each end.
constexpr Nanoseconds latency = 12'000;  ///< Between two cards.
constexpr Nanoseconds proxy_time = 700;  ///< The least that a packet takes of a card's time.
constexpr size_t header_size = 64;       ///< What a packet costs a card beyond its bytes.
constexpr Nanoseconds copy_time(size_t size) {
    return size / 10;
}
constexpr Nanoseconds card_time(size_t size) {
    return size * 8 / 10;
}
} // namespace model

struct Packet {
    int from;
    std::vector<std::byte> bytes;
    channel::Routing::Kind kind = channel::Routing::Kind::packet;
};

class Network {
  public:
    static constexpr size_t ring_size = 16 * 1024;

    using Queue = std::list<Packet>;

    struct Ring {
        Queue packets;    ///< Those that have arrived.
        size_t bytes = 0; ///< Sent, and not popped.
    };

    /// What has happened since the last `line_up`.
    struct Traffic {
        Nanoseconds time = 0;
        size_t most_packets = 0;                      ///< That any rank has sent and received.
        size_t most_bytes_in = 0, most_bytes_out = 0; ///< Through any card.
    };

    explicit Network(Cluster cluster);

    /// Runs `body(rank)` for every rank. It aborts if all that are left wait for ever.
    void run(const std::function<void(int)>& body);
    /// The rank that is running, or -1.
    static inline int running = -1;
    /// Waits, outside of MPI, until all ranks have called it. They go on at the same moment.
    Traffic line_up(int rank);

    int size() const { return static_cast<int>(ranks_.size()); }
    std::span<const uint8_t> node_of_rank() const { return cluster_.node_of_rank; }
    int node_of(int rank) const { return cluster_.node_of_rank[rank]; }
    const Cluster& cluster() const { return cluster_; }

    std::map<int, channel::SharedCopy> copies; ///< By receiver.

    bool has_room(int from, int to, size_t size);
    void send(int to, Packet packet);
    /// Calls `then` once so many bytes have crossed from one rank's node to the other's. Other
    /// packets get their turns in between.
    void carry(int from, int to, size_t size, std::function<void()> then);
    Proxy& proxy_of(int rank) { return *ranks_[rank].proxy; }
    /// Has the rank's proxy do that a little later, and in order.
    void ask_proxy(int rank, std::function<void(Proxy&)> work);
    void give_news(int rank);

    /// From the ranks of the same node, by sender.
    std::map<int, Ring>& rings_to(int rank) { return ranks_[rank].rings; }
    /// The packets from all other nodes, which share one queue.
    Queue& from_proxy(int to) { return ranks_[to].from_proxy; }
    /// Drops the first packet of one of those.
    void pop(Queue& queue, int to);
    /// For a rank that has read so much of a neighbour's memory.
    void charge_copy(int rank, size_t size) { ranks_[rank].busy += model::copy_time(size); }

    /// Lets time pass: some packets may arrive, and other ranks may run.
    void yield(int rank);
    void announce_sleep(int rank) { ranks_[rank].has_news = false; }
    /// Returns once a packet has arrived, or a ring has got room, since the announcement.
    void sleep(int rank);

    size_t foreseen_reads = 0;

  private:
    struct Rank {
        std::optional<Fiber> fiber;
        std::optional<Proxy> proxy;
        std::map<int, Ring> rings;
        Queue from_proxy;
        std::map<int, Nanoseconds> last_arrival; // By receiver, or -1 for its own proxy.
        Nanoseconds busy = 0; // The time that its work has taken since it last yielded.
        size_t packets = 0;
        bool has_news = false;
        bool is_asleep = false;
    };

    /// One direction of a node's card.
    struct Port {
        Nanoseconds free_at = 0;
        size_t bytes = 0;

        /// Returns when it can begin with the packet.
        Nanoseconds take(Nanoseconds now, size_t size);
    };

    void at(Nanoseconds time, std::function<void()> event);
    void resume_at(Nanoseconds time, int rank);
    Nanoseconds random_delay();
    Nanoseconds random_arrival(int from, int to);
    void cross(int from, int to, size_t size, std::function<void()> then);
    void deliver(int to, Packet packet);

    Cluster cluster_;
    std::mt19937 random_;
    std::deque<Rank> ranks_;
    std::vector<Port> outgoing_, incoming_;
    Nanoseconds now_ = 0;
    std::multimap<Nanoseconds, std::function<void()>> events_; // Equal times keep their order.
    int lined_up_ = 0;
    Nanoseconds last_line_up_ = 0;
    Traffic traffic_;
};

} // namespace barempi::mpi::fake
