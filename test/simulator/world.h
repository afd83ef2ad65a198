// mpirun's Coordinator and some real proxies, on a simulated clock and a simulated network.
// All that happens follows from the seed.
#pragma once

#include "host/mpirun/coordinator.h"
#include "server/mpiproxy/proxy.h"
#include "test/simulator/fake_core.h"

#include <random>

namespace barempi::simulator {

/// Chances are in percent of packets.
struct Weather {
    unsigned loss = 0;
    unsigned repetition = 0;
    unsigned damage = 0;
    unsigned lateness = 0;
    Nanoseconds delay = 100 * microsecond;
    Nanoseconds most_late = 0;
};

/// The nodes are stations 0 and up.
constexpr int host_station = -1;

/// Nothing gets from one station to another for a while.
struct Cut {
    int from;
    int to;
    Nanoseconds begin = 0;
    Nanoseconds end = never;
};

struct Packet {
    int from;
    int to;
    std::vector<std::byte> bytes;
};

class World {
  public:
    World(uint64_t seed, size_t node_count, Workload workload);

    /// Runs a job with this many ranks on each node. Its output is checked as it comes.
    host::Verdict run_job(unsigned ranks_per_node, bool force = false);
    /// As Ctrl-C does, during a job.
    void interrupt();
    void pass_time(Nanoseconds duration);
    /// Hands a datagram straight to a node, or to mpirun.
    void inject(const Packet& packet);

    Workload& workload() { return workload_; }
    Nanoseconds now() const { return now_; }
    /// No node has a client, a process, or memory beyond its cache.
    bool is_clean() const;
    size_t memory_in_use() const;
    const FakeCore& core_of(int station) const { return nodes_.at(station)->core; }

    Weather weather;
    bool has_jumbo_cards = false;
    bool carries_jumbo_frames = true;
    std::vector<Cut> cuts;
    std::multimap<Nanoseconds, int> restarts;
    Nanoseconds link_timeout = 30 * second;
    /// Called with each packet that is sent, and after each step of a job.
    std::function<void(const Packet&)> on_packet = [](const Packet&) {};
    std::function<void()> on_step = [] {};

    /// While it is set, all that is sent vanishes without a trace.
    bool is_mute = false;
    uint64_t packet_count = 0;
    host::Words notices;

  private:
    class Port final : public DatagramSender {
      public:
        Port(World& world, int station) : world_(world), station_(station) {}
        void send(UdpAddress to, Bytes payload) override;
        size_t largest_payload() const override {
            return world_.has_jumbo_cards && station_ != host_station ? largest_jumbo_datagram
                                                                      : largest_datagram;
        }

      private:
        World& world_;
        int station_;
    };

    struct Node {
        Node(World& world, int station);

        Port port;
        FakeCore core;
        proxy::Proxy proxy;
        Nanoseconds deadline = 0;
        Nanoseconds busy_until = 0; ///< Its proxy waits for its core server.
    };

    class User;

    bool chance(unsigned percent) { return random_() % 100 < percent; }
    void transmit(Packet packet);
    /// Moves the clock to the next event, but not past `limit`, and lets the nodes act on it.
    void advance(Nanoseconds limit);

    std::mt19937_64 random_;
    Workload workload_;
    wire::Key key_ = wire::random_value<wire::Key>();
    Nanoseconds now_ = second;
    std::vector<std::unique_ptr<Node>> nodes_;
    std::multimap<Nanoseconds, Packet> in_flight_;
    host::Coordinator* coordinator_ = nullptr;
};

} // namespace barempi::simulator
