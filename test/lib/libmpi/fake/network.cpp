#include "test/lib/libmpi/fake/network.h"

#include <algorithm>
#include <cstdio>
#include <utility>

namespace barempi::mpi::fake {

Network::Network(Cluster cluster)
    : cluster_(std::move(cluster)), random_(cluster_.seed.value_or(0)),
      ranks_(cluster_.node_of_rank.size()), outgoing_(UINT8_MAX + 1), incoming_(UINT8_MAX + 1) {}

void Network::run(const std::function<void(int)>& body) {
    for (int rank = 0; rank < size(); rank++) {
        ranks_[rank].proxy.emplace(*this, rank);
        ranks_[rank].fiber.emplace([&body, rank] { body(rank); });
        resume_at(cluster_.seed ? random_delay() : 0, rank);
    }
    while (!events_.empty()) {
        const auto next = events_.extract(events_.begin());
        now_ = next.key();
        next.mapped()();
    }
    if (!std::ranges::all_of(ranks_, [](const Rank& rank) { return rank.fiber->has_ended(); })) {
        std::fprintf(stderr, "deadlock with seed %u and %d ranks\n", cluster_.seed.value_or(0),
                     size());
        std::abort();
    }
}

void Network::at(Nanoseconds time, std::function<void()> event) {
    events_.emplace(time, std::move(event));
}

void Network::resume_at(Nanoseconds time, int rank) {
    at(time, [this, rank] {
        running = rank;
        ranks_[rank].fiber->resume();
        running = -1;
    });
}

/// Most are short, and a few are longer than many others together.
Nanoseconds Network::random_delay() {
    return random_() % (Nanoseconds{2} << random_() % 8);
}

Network::Traffic Network::line_up(int rank) {
    yield(rank);
    if (++lined_up_ == size()) {
        lined_up_ = 0;
        running = -1; // What follows is not this rank's work.
        traffic_ = {now_ - std::exchange(last_line_up_, now_)};
        for (int each = 0; each < size(); each++) {
            const size_t packets = std::exchange(ranks_[each].packets, 0);
            traffic_.most_packets = std::max(traffic_.most_packets, packets);
            resume_at(now_, each);
        }
        for (size_t node = 0; node < incoming_.size(); node++) {
            traffic_.most_bytes_in =
                std::max(traffic_.most_bytes_in, std::exchange(incoming_[node].bytes, 0));
            traffic_.most_bytes_out =
                std::max(traffic_.most_bytes_out, std::exchange(outgoing_[node].bytes, 0));
        }
    }
    ranks_[rank].fiber->suspend();
    return traffic_;
}

/// Between nodes there is always room, as in a proxy with memory to spare. Only libmpi's own flow
/// control holds a sender back there.
bool Network::has_room(int from, int to, size_t size) {
    return node_of(from) != node_of(to) || ranks_[to].rings[from].bytes + size <= ring_size;
}

Nanoseconds Network::random_arrival(int from, int to) {
    Nanoseconds& last = ranks_[from].last_arrival[to];
    return last = std::max(last, now_ + random_delay());
}

/// A notice of a proxy's costs the rank that it names nothing.
void Network::send(int to, Packet packet) {
    const int from = packet.from;
    const size_t size = packet.bytes.size();
    const bool is_local = node_of(from) == node_of(to);
    const size_t pushed = Proxy::pushed_with(packet);
    Nanoseconds start = now_;
    if (packet.kind == channel::Routing::Kind::packet) {
        ranks_[from].packets++;
        start += ranks_[from].busy += model::packet_time + model::copy_time(size);
        if (is_local) {
            ranks_[to].rings[from].bytes += size;
        }
    }
    auto arrive = [this, to, packet = std::move(packet)]() mutable {
        deliver(to, std::move(packet));
    };
    if (cluster_.seed || is_local) {
        at(cluster_.seed ? random_arrival(from, to) : start, std::move(arrive));
    } else {
        at(start, [=, this, arrive = std::move(arrive)]() mutable {
            cross(from, to, size + pushed, std::move(arrive));
        });
    }
}

void Network::ask_proxy(int rank, std::function<void(Proxy&)> work) {
    at(cluster_.seed ? random_arrival(rank, -1) : now_,
       [this, rank, work = std::move(work)] { work(proxy_of(rank)); });
}

Nanoseconds Network::Port::take(Nanoseconds now, size_t size) {
    const Nanoseconds start = std::max(now, free_at);
    free_at = start + std::max(model::card_time(size + model::header_size), model::proxy_time);
    bytes += size + model::header_size;
    return start;
}

void Network::carry(int from, int to, size_t size, std::function<void()> then) {
    if (cluster_.seed) {
        at(now_ + random_delay(), std::move(then));
        return;
    }
    constexpr size_t piece = 16 * kib;
    if (size <= piece) {
        cross(from, to, size, std::move(then));
        return;
    }
    cross(from, to, piece, [] {});
    at(outgoing_[node_of(from)].free_at, [=, this, then = std::move(then)]() mutable {
        carry(from, to, size - piece, std::move(then));
    });
}

void Network::cross(int from, int to, size_t size, std::function<void()> then) {
    const Nanoseconds start = outgoing_[node_of(from)].take(now_, size);
    at(start + model::latency, [=, this, then = std::move(then)]() mutable {
        Port& port = incoming_[node_of(to)];
        port.take(now_, size);
        at(port.free_at, std::move(then));
    });
}

void Network::deliver(int to, Packet packet) {
    if (node_of(packet.from) != node_of(to) || packet.kind != channel::Routing::Kind::packet) {
        proxy_of(to).deliver(std::move(packet));
        return;
    }
    Queue& queue = ranks_[to].rings[packet.from].packets;
    queue.push_back(std::move(packet));
    give_news(to);
}

void Network::give_news(int rank) {
    ranks_[rank].has_news = true;
    if (std::exchange(ranks_[rank].is_asleep, false)) {
        resume_at(now_ + (cluster_.seed ? random_delay() : 0), rank);
    }
}

void Network::pop(Queue& queue, int to) {
    const Packet& packet = queue.front();
    ranks_[to].packets++;
    ranks_[to].busy += model::packet_time + model::copy_time(packet.bytes.size());
    if (&queue != &from_proxy(to)) {
        // A sender waits only for a ring that is more than half full.
        size_t& bytes = ranks_[to].rings[packet.from].bytes;
        if (std::exchange(bytes, bytes - packet.bytes.size()) > ring_size / 2) {
            give_news(packet.from);
        }
    }
    queue.pop_front();
}

void Network::yield(int rank) {
    const Nanoseconds busy = std::exchange(ranks_[rank].busy, 0);
    if (cluster_.seed ? random_() % 4 == 0 : busy > 0) {
        resume_at(now_ + (cluster_.seed ? random_delay() : busy), rank);
        ranks_[rank].fiber->suspend();
    }
}

void Network::sleep(int rank) {
    yield(rank);
    if (!ranks_[rank].has_news) {
        ranks_[rank].is_asleep = true;
        ranks_[rank].fiber->suspend();
    }
}

} // namespace barempi::mpi::fake
