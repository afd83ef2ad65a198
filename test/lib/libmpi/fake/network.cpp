#include "test/lib/libmpi/fake/network.h"

#include <algorithm>
#include <cstdio>
#include <thread>
#include <utility>

namespace barempi::mpi::fake {

Network::Network(unsigned seed, int ranks)
    : seed_(seed), random_(seed), nodes_(1 + static_cast<int>(seed % 3)),
      allows_reads_(seed % 2 == 0), ranks_(ranks), links_(static_cast<size_t>(ranks) * ranks) {}

void Network::run(const std::function<void(int)>& body) {
    std::vector<std::jthread> threads;
    threads.reserve(size());
    for (int rank = 0; rank < size(); rank++) {
        threads.emplace_back([&, rank] {
            ranks_[rank].turn.acquire();
            body(rank);
            ranks_[rank].has_ended = true;
            if (!std::ranges::all_of(ranks_, &Rank::has_ended)) {
                ranks_[choose_runner()].turn.release();
            }
        });
    }
    ranks_[choose_runner()].turn.release();
}

/// Between nodes there is always room, as in a proxy with memory to spare. Only libmpi's own flow
/// control holds a sender back there.
bool Network::has_room(int from, int to, size_t size) const {
    return node_of(from) != node_of(to) ||
           links_[from * this->size() + to].bytes + size <= ring_size;
}

void Network::send(int from, int to, std::vector<std::byte> bytes) {
    link(from, to).bytes += bytes.size();
    link(from, to).in_flight.push_back({from, std::move(bytes)});
}

void Network::watch(int rank, int other) {
    ranks_[other].has_finalized ? send(other, rank, {}) : ranks_[other].watchers.push_back(rank);
}

void Network::finalize(int rank) {
    ranks_[rank].has_finalized = true;
    for (const int watcher : std::exchange(ranks_[rank].watchers, {})) {
        send(rank, watcher, {});
    }
}

void Network::pop(std::deque<Packet>& queue, int to) {
    const Packet& packet = queue.front();
    link(packet.from, to).bytes -= packet.bytes.size();
    ranks_[packet.from].has_news = true;
    queue.pop_front();
}

bool Network::deliver_one() {
    const size_t first = random_() % links_.size();
    for (size_t step = 0; step < links_.size(); step++) {
        const size_t index = (first + step) % links_.size();
        if (Link& chosen = links_[index]; !chosen.in_flight.empty()) {
            const int to = static_cast<int>(index) % size();
            Packet& packet = chosen.in_flight.front();
            const bool is_direct = node_of(packet.from) == node_of(to) && !packet.bytes.empty();
            (is_direct ? chosen.ring : from_proxy(to)).push_back(std::move(packet));
            chosen.in_flight.pop_front();
            ranks_[to].has_news = true;
            return true;
        }
    }
    return false;
}

int Network::choose_runner() {
    while (random_() % 3 != 0 && deliver_one()) {
    }
    do {
        const int first = static_cast<int>(random_() % size());
        for (int step = 0; step < size(); step++) {
            const Rank& rank = ranks_[(first + step) % size()];
            if (!rank.has_ended && (!rank.is_asleep || rank.has_news)) {
                return (first + step) % size();
            }
        }
    } while (deliver_one());
    std::fprintf(stderr, "deadlock with seed %u and %d ranks\n", seed_, size());
    std::abort();
}

void Network::switch_from(int rank) {
    ranks_[choose_runner()].turn.release();
    ranks_[rank].turn.acquire();
}

void Network::yield(int rank) {
    if (random_() % 4 == 0) {
        switch_from(rank);
    }
}

void Network::sleep(int rank) {
    ranks_[rank].is_asleep = true;
    switch_from(rank);
    ranks_[rank].is_asleep = false;
}

} // namespace barempi::mpi::fake
