// simulator COUNT [FIRST]   runs that many seeds of bad weather; `simulator 1 SEED` replays one
// simulator scale           starts jobs on up to 256 nodes, and checks how the costs grow
// simulator strangers       feeds nodes packets that are replayed, stale, mislabelled or cut
// simulator starvation      makes memory run out in the middle of a message
// simulator deadlines       checks how soon a deadlock is found, and Ctrl-C is obeyed
// simulator memory          runs jobs whose memory takes many times the link's timeout to clear
#include "test/simulator/heap_meter.h"
#include "test/simulator/world.h"

#include <fmt/format.h>

namespace barempi::simulator {
namespace {

enum class Fault { none, one_way_cut, two_way_cut, outage, node_lost, restart, count };

Workload random_workload(std::mt19937_64& random) {
    Workload workload;
    workload.program.resize(1 + random() % 20'000);
    std::ranges::generate(workload.program, [&] { return static_cast<std::byte>(random() % 4); });
    workload.messages = 1 + random() % 8;
    workload.largest_message = random() % 4 == 0 ? 16'000 : 200;
    workload.reach = 1 + random() % 3;
    workload.lines = random() % 20;
    workload.input = std::string(random() % 8'000, 'i') + "end";
    workload.static_size = random() % 4 == 0 ? random() % (10 * mib) : 0;
    workload.window_size = random() % 4 == 0 ? random() % (10 * mib) : 0;
    workload.largest_transfer = random() % 5 == 0 ? 1 + random() % (150 * kib) : 0;
    return workload;
}

void isolate(World& world, int node, int node_count, Nanoseconds begin, Nanoseconds end) {
    for (int other = host_station; other < node_count; other++) {
        world.cuts.push_back({node, other, begin, end});
        world.cuts.push_back({other, node, begin, end});
    }
}

/// Returns the causes that the job may then fail with.
host::Words arrange(World& world, Fault fault, int node_count, std::mt19937_64& random) {
    const int victim = static_cast<int>(random() % node_count);
    const int neighbour = (victim + 1) % node_count;
    const std::string name = "node" + std::to_string(victim);
    const Nanoseconds when = world.now() + random() % (40 * (world.weather.delay + millisecond));
    switch (fault) {
    case Fault::two_way_cut:
        world.cuts.push_back({neighbour, victim, when});
        [[fallthrough]];
    case Fault::one_way_cut:
        world.cuts.push_back({victim, neighbour, when});
        return {};
    case Fault::outage: // Only at the very start does this look like an absent node.
        isolate(world, victim, node_count, when, when + random() % (20 * second));
        return {name + " does not answer"};
    case Fault::node_lost:
        isolate(world, victim, node_count, when, never);
        return {name + " does not answer", name + " has been silent", "cannot reach " + name};
    case Fault::restart:
        world.restarts.emplace(when, victim);
        return {name + " has rebooted"};
    default:
        return {};
    }
}

/// Returns whether the job succeeded. Either way, the nodes must then serve another and be clean.
/// Every tenth job deadlocks, and only those may be said to.
bool run_seed(uint64_t seed) {
    std::mt19937_64 random(seed);
    const int node_count = 1 + static_cast<int>(random() % 4);
    World world(seed, node_count, random_workload(random));
    world.workload().deadlocks = seed % 10 == 0;
    auto percent = [&](unsigned most) {
        return static_cast<unsigned>(random() % 2 * (random() % most));
    };
    world.weather = {percent(25),
                     percent(20),
                     percent(8),
                     percent(30),
                     random() % (3 * millisecond),
                     random() % (50 * millisecond)};
    world.has_jumbo_cards = random() % 2 == 0;
    world.carries_jumbo_frames = random() % 4 != 0;
    const auto fault = static_cast<Fault>(random() % static_cast<int>(Fault::count));
    host::Words causes = arrange(world, fault, node_count, random);
    if (world.workload().deadlocks) {
        causes.emplace_back("deadlock");
    }

    const host::Verdict verdict = world.run_job(1 + random() % 3);
    const std::string said = verdict.lines.empty() ? "" : verdict.lines[0];
    require(verdict.status == 0 ||
                std::ranges::any_of(
                    causes, [&](auto& cause) { return said.find(cause) != std::string::npos; }),
            "the job has failed for no good cause: " + said);

    world.workload().deadlocks = false;
    world.cuts.clear();
    world.restarts.clear();
    const host::Verdict next = world.run_job(1, true);
    require(next.status == 0,
            fmt::format("the next job has failed: {}", fmt::join(next.lines, "; ")));
    world.weather = {};
    world.pass_time(world.is_clean() ? 0 : 61 * second);
    require(world.is_clean(), "a node has kept something of a job");
    return verdict.status == 0;
}

void run_seeds(uint64_t count, uint64_t first) {
    uint64_t succeeded = 0;
    for (uint64_t seed = first; seed < first + count; seed++) {
        try {
            succeeded += run_seed(seed) ? 1 : 0;
        } catch (const std::exception& error) {
            throw std::runtime_error(fmt::format(
                "seed {0}: {1}; replay it with ./run simulate 1 {0}", seed, error.what()));
        }
    }
    fmt::print("{} seeds: {} jobs succeeded, and {} failed with their cause\n", count, succeeded,
               count - succeeded);
}

Workload small_workload() {
    return {std::vector<std::byte>(5'000), 4, 3'000, 2, 3, "input"};
}

/// Each node talks to its neighbours only, so the cost for each should hardly depend on how many
/// there are. What does grow is the table of addresses that each one gets: 14 bytes a node.
void check_scale() {
    std::vector<std::pair<size_t, size_t>> costs;
    for (size_t nodes : {16, 64, 256}) {
        const size_t before = heap_meter.bytes_in_use;
        World world(1, nodes, small_workload());
        size_t peak = 0;
        world.on_step = [&] {
            peak = std::max(peak, heap_meter.bytes_in_use - before + world.memory_in_use());
        };
        require(world.run_job(2).status == 0, "the job has failed");
        costs.emplace_back(world.packet_count / nodes, peak / nodes);
        fmt::print("{} nodes: {} packets and {} bytes for each\n", nodes, costs.back().first,
                   costs.back().second);
    }
    require(costs.back().first <= costs.front().first * 5 / 4, "packets grow faster than the job");
    require(costs.back().second <= costs.front().second * 5 / 4,
            "memory grows faster than the job");
}

void check_deadlines() {
    for (const bool is_interrupted : {false, true}) {
        World world(1, 64, small_workload());
        world.workload().deadlocks = true;
        const Nanoseconds start = world.now();
        Nanoseconds limit = start + 3 * second;
        world.on_step = [&] {
            if (is_interrupted && world.cuts.empty() && world.now() > start + second / 2) {
                isolate(world, 1, 64, world.now(), never);
                world.interrupt();
                limit = world.now() + second;
            }
        };
        const int status = world.run_job(2).status;
        require(status == (is_interrupted ? host::status::signalled : 1), "the status is wrong");
        require(world.now() < limit, "the job has ended too late");
        fmt::print("{} ms to spare\n", (limit - world.now()) / millisecond);
    }
}

/// Each job needs most of the node's memory, and begins while that of the last is being freed.
void check_memory() {
    World world(1, 2, small_workload());
    world.link_timeout = second;
    auto run = [&](uint64_t static_size, uint64_t window_size) {
        world.workload().static_size = static_size;
        world.workload().window_size = window_size;
        host::Verdict verdict = world.run_job(2);
        require(world.notices.empty(), fmt::format("{}", fmt::join(world.notices, "; ")));
        return verdict;
    };
    auto cleared = [&] { return world.core_of(0).bytes_cleared(); };

    for (const auto& [static_size, window_size] : {std::pair{500 * mib, 0 * mib}, {0, 480 * mib}}) {
        const uint64_t halfway = cleared() + 200 * mib;
        world.on_step = [&, is_due = true]() mutable {
            if (cleared() > halfway && std::exchange(is_due, false)) {
                world.interrupt();
            }
        };
        require(run(static_size, window_size).status == host::status::signalled,
                "Ctrl-C has not ended the job");
        require(cleared() < halfway + 20 * mib, "clearing has gone on after Ctrl-C");
        world.on_step = [] {};
        const host::Verdict verdict = run(static_size, window_size);
        require(verdict.status == 0, fmt::format("{}", fmt::join(verdict.lines, "; ")));
    }

    const uint64_t before = cleared();
    const host::Verdict refusal = run(600 * mib, 0);
    require(refusal.status == 1 && cleared() < before + mib, "a job too large has been loaded");
    world.pass_time(61 * second);
    require(world.is_clean(), "a node has kept something of a job");
    fmt::print("{}\n", refusal.lines.at(0));
}

std::vector<Packet> distortions_of(const Packet& packet) {
    std::vector<Packet> all{packet, {packet.from, packet.to == 0 ? 1 : 0, packet.bytes}};
    for (size_t at = 0; at < std::min<size_t>(packet.bytes.size(), 64); at += at < 8 ? 1 : 7) {
        all.push_back(packet);
        all.back().bytes.resize(at);
        for (uint8_t value : {1, 6, 7, 0xff}) { // Other types, nodes, numbers and sizes.
            all.push_back(packet);
            all.back().bytes[at] = std::byte{value};
        }
    }
    return all;
}

/// In the middle of a job, everyone gets all that has reached them so far, in this job and an
/// earlier one, again and in many distortions. The job then goes exactly as it does without that.
void check_strangers() {
    std::array<std::pair<uint64_t, Nanoseconds>, 2> courses;
    size_t fed = 0;
    for (const bool disturbed : {false, true}) {
        World world(1, 2, small_workload());
        std::vector<std::pair<Nanoseconds, Packet>> recorded;
        world.on_packet = [&](const Packet& packet) { recorded.emplace_back(world.now(), packet); };
        require(world.run_job(2).status == 0, "the first job has failed");
        int steps = 0;
        world.on_step = [&] {
            if (!disturbed || ++steps % 5 != 0) {
                return;
            }
            world.is_mute = true; // Strangers may be answered, but those answers go nowhere.
            for (const auto& [sent_at, packet] : recorded) {
                for (const Packet& each : sent_at + world.weather.delay < world.now()
                                              ? distortions_of(packet)
                                              : std::vector<Packet>{}) {
                    const size_t before = heap_meter.allocations + world.memory_in_use();
                    world.inject(each);
                    require(heap_meter.allocations + world.memory_in_use() == before,
                            "a stranger's packet has allocated memory");
                    fed++;
                }
            }
            world.is_mute = false;
        };
        require(world.run_job(2).status == 0, "strangers have made a job fail");
        courses.at(disturbed) = {world.packet_count, world.now()};
    }
    require(courses[0] == courses[1], "strangers have changed the course of a job");
    fmt::print("{} strangers' packets changed nothing and allocated nothing\n", fed);
}

/// Memory runs out at each allocation of a long message in turn. The next must arrive whole.
void check_starvation() {
    constexpr size_t segments = 5;
    for (size_t fail_in = 1; fail_in <= segments; fail_in++) {
        wire::Link sender(0, false);
        wire::Link receiver(0, false);
        const std::vector<std::byte> lost((segments + 1) * 2 * kib);
        sender.send(text_bytes("before"));
        try {
            heap_meter.fail_in = fail_in;
            sender.send(lost);
        } catch (const std::bad_alloc&) {
            sender.send(text_bytes("after"));
        }
        wire::PacketBuffer packet;
        while (const size_t size = sender.transmit(packet, 0)) {
            receiver.receive(std::span(packet).first(size), 0);
        }
        for (std::string_view expected : {"before", "after"}) {
            require(as_text(receiver.next_message().value_or(Bytes{})) == expected,
                    "half a message has stayed in the link");
        }
    }
    fmt::print("{} failed sends left nothing behind\n", segments);
}

} // namespace
} // namespace barempi::simulator

int main(int argc, char** argv) {
    using namespace barempi::simulator;
    const std::vector<std::string> words(argv + 1, argv + argc);
    try {
        if (words.at(0) == "scale") {
            check_scale();
        } else if (words[0] == "deadlines") {
            check_deadlines();
        } else if (words[0] == "memory") {
            check_memory();
        } else if (words[0] == "starvation") {
            check_starvation();
        } else if (words[0] == "strangers") {
            check_strangers();
        } else {
            run_seeds(std::stoull(words[0]), words.size() > 1 ? std::stoull(words[1]) : 1);
        }
    } catch (const std::exception& error) {
        fmt::print(stderr, "simulator: {}\n", error.what());
        return 1;
    }
}
