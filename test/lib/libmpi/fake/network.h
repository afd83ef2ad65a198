// A simulated network for the unit tests of libmpi. Each rank is a thread, but only one runs at a
// time. A seed decides which that is, and when each packet arrives. Only the packets from one rank
// to another keep their order.
#pragma once

#include "libmpi/base/process_info.h"

#include <deque>
#include <functional>
#include <memory>
#include <random>
#include <semaphore>
#include <vector>

namespace barempi::mpi::fake {

struct Packet {
    int from;
    std::vector<std::byte> bytes; ///< Empty for the notice that the sender has finalized.
};

class Network {
  public:
    static constexpr size_t ring_size = 16 * 1024;

    Network(unsigned seed, int ranks);

    /// Runs `body(rank)` for every rank. It aborts if all that are left wait for ever.
    void run(const std::function<void(int)>& body);

    int size() const { return static_cast<int>(ranks_.size()); }
    int node_of(int rank) const { return rank % nodes_; }
    /// On Linux, ranks may be forbidden to read each other's memory.
    bool allows_reads() const { return allows_reads_; }

    bool has_room(int from, int to, size_t size) const;
    void send(int from, int to, std::vector<std::byte> bytes);
    /// Has `rank` told when `other` has finalized.
    void watch(int rank, int other);
    void finalize(int rank);

    /// The packets that have arrived from a rank of the same node.
    std::deque<Packet>& ring(int from, int to) { return link(from, to).ring; }
    /// Those from all other nodes, which share one queue.
    std::deque<Packet>& from_proxy(int to) { return ranks_[to].from_proxy; }
    /// Drops the first packet of one of those.
    void pop(std::deque<Packet>& queue, int to);

    /// Lets time pass: some packets may arrive, and other ranks may run.
    void yield(int rank);
    void announce_sleep(int rank) { ranks_[rank].has_news = false; }
    /// Returns once a packet has arrived, or a link has got room, since the announcement.
    void sleep(int rank);

  private:
    struct Link {
        std::deque<Packet> in_flight;
        std::deque<Packet> ring;
        size_t bytes = 0; // Sent, and not popped.
    };

    struct Rank {
        std::binary_semaphore turn{0};
        std::deque<Packet> from_proxy;
        std::vector<int> watchers;
        bool has_news = false;
        bool is_asleep = false;
        bool has_finalized = false;
        bool has_ended = false;
    };

    Link& link(int from, int to) { return links_[from * size() + to]; }
    bool deliver_one();
    int choose_runner();
    void switch_from(int rank);

    unsigned seed_;
    std::mt19937 random_;
    int nodes_;
    bool allows_reads_;
    std::deque<Rank> ranks_;
    std::vector<Link> links_;
};

} // namespace barempi::mpi::fake
