#include "test/simulator/world.h"

#include <lz4frame.h>

namespace barempi::simulator {
namespace {

constexpr Nanoseconds tick = 50 * microsecond;
constexpr uint32_t first_ip = 0x0a000002;

UdpAddress address_of_station(int station) {
    return {first_ip + station, wire::default_port};
}

std::shared_ptr<const host::PackedProgram> pack(Bytes program) {
    std::vector<std::byte> frame(LZ4F_compressFrameBound(program.size(), nullptr));
    frame.resize(
        LZ4F_compressFrame(frame.data(), frame.size(), program.data(), program.size(), nullptr));
    return std::make_shared<host::PackedProgram>(
        host::PackedProgram{62, program.size(), wire::hash_content(program), frame});
}

} // namespace

class World::User final : public host::HostServices {
  public:
    explicit User(World& world) : world_(world) {}

    void begin_world(const host::ExecPlan& /*plan*/) override {}
    void show_output(const wire::Output& output) override {
        require(as_text(output.data) == Workload::line(output.rank, lines[output.rank]++),
                "output is damaged, repeated or out of order");
    }
    void end_process(uint32_t rank) override {
        require(lines[rank] == world_.workload_.lines, "a rank's end has overtaken its output");
        ended++;
    }
    bool is_backed_up() override { return false; }
    void notice(const std::string& line) override { world_.notices.push_back(line); }
    void show_progress(uint64_t /*sent*/, uint64_t /*total*/) override {}
    void serve_files(const wire::HostCall& /*call*/, const std::string& /*directory*/,
                     uint16_t /*elf_machine*/) override {
        require(false, "a call came that no rank has made");
    }
    void fetch_file(size_t /*node*/, int32_t /*number*/) override {
        require(false, "no rank has opened a file");
    }
    void find_program(host::AppContext& /*app*/) override { require(false, "no rank has spawned"); }
    host::Backtrace unwind(const host::Origin& /*origin*/,
                           const formats::ThreadView& /*thread*/) override {
        return {};
    }
    Nanoseconds wall_time() override { return world_.now_; }
    bool is_dead(const wire::Owner& /*owner*/) override { return false; }

    std::map<uint32_t, unsigned> lines;
    size_t ended = 0;

  private:
    World& world_;
};

World::Node::Node(World& world, int station)
    : port(world, station), core(world.workload_),
      proxy({.key = world.key_, .name = "simulated", .board = "pc", .programs = {}}, core, port) {}

World::World(uint64_t seed, size_t node_count, Workload workload)
    : random_(seed), workload_(std::move(workload)) {
    while (nodes_.size() < node_count) {
        nodes_.push_back(std::make_unique<Node>(*this, nodes_.size()));
    }
}

void World::Port::send(UdpAddress to, Bytes payload) {
    if (world_.is_mute) {
        return;
    }
    require(payload.size() <= largest_payload(), "a datagram is too long");
    if (payload.size() > largest_datagram && !world_.carries_jumbo_frames) {
        return;
    }
    world_.transmit(
        {station_, static_cast<int>(to.ip - first_ip), {payload.begin(), payload.end()}});
}

void World::transmit(Packet packet) {
    packet_count++;
    on_packet(packet);
    const bool is_cut = std::ranges::any_of(cuts, [&](const Cut& cut) {
        return cut.from == packet.from && cut.to == packet.to && now_ >= cut.begin &&
               now_ < cut.end;
    });
    for (int copies = chance(weather.repetition) ? 2 : 1; copies > 0 && !is_cut; copies--) {
        if (chance(weather.loss)) {
            continue;
        }
        const Nanoseconds lateness =
            chance(weather.lateness) ? random_() % (weather.most_late + 1) : 0;
        std::vector<std::byte>& bytes =
            in_flight_.emplace(now_ + weather.delay + lateness, packet)->second.bytes;
        if (chance(weather.damage)) {
            bytes[random_() % bytes.size()] ^= static_cast<std::byte>(1 << random_() % 8);
            bytes.resize(chance(20) ? random_() % bytes.size() : bytes.size());
        }
    }
}

void World::inject(const Packet& packet) {
    if (packet.to != host_station) {
        nodes_.at(packet.to)->proxy.receive(address_of_station(packet.from), packet.bytes, now_);
        nodes_[packet.to]->deadline = now_;
    } else if (coordinator_) {
        coordinator_->receive(packet.bytes, now_);
    }
}

void World::advance(Nanoseconds limit) {
    limit = std::min({limit, in_flight_.empty() ? never : in_flight_.begin()->first,
                      restarts.empty() ? never : restarts.begin()->first});
    for (const auto& node : nodes_) {
        limit = std::min(limit, std::max(node->deadline, node->busy_until));
    }
    now_ = std::max(limit, now_ + tick);

    for (; !restarts.empty() && restarts.begin()->first <= now_; restarts.erase(restarts.begin())) {
        const int station = restarts.begin()->second;
        nodes_.at(station) = std::make_unique<Node>(*this, station);
    }
    while (!in_flight_.empty() && in_flight_.begin()->first <= now_) {
        inject(in_flight_.extract(in_flight_.begin()).mapped());
    }
    for (const auto& node : nodes_) {
        if (std::max(node->deadline, node->busy_until) <= now_) {
            node->deadline = node->proxy.step(now_);
            node->deadline = node->core.run() ? now_ : node->deadline;
            node->busy_until = now_ + node->core.take_time_spent();
        }
    }
}

void World::interrupt() {
    coordinator_->interrupt({host::status::signalled}, now_);
}

void World::pass_time(Nanoseconds duration) {
    for (const Nanoseconds end = now_ + duration; now_ < end;) {
        advance(end);
    }
}

host::Verdict World::run_job(unsigned ranks_per_node, bool force) {
    host::JobSpec job;
    job.apps.push_back({.command = {"./simulated"}, .packed = pack(workload_.program)});
    for (int station = 0; station < std::ssize(nodes_); station++) {
        job.nodes.push_back({{"node" + std::to_string(station), address_of_station(station), key_,
                              ranks_per_node}});
    }
    job.link_timeout = link_timeout;
    job.force = force;

    Port port(*this, host_station);
    User user(*this);
    host::Coordinator coordinator(job, port, user, now_);
    coordinator_ = &coordinator;
    Bytes input = text_bytes(workload_.input);
    const Nanoseconds give_up = now_ + 600 * second;
    while (!coordinator.is_done()) {
        require(now_ < give_up, "the job hangs");
        if (coordinator.wants_input()) {
            const size_t size = std::min<size_t>(input.size(), 1 + random_() % 5'000);
            coordinator.give_input(input.first(size));
            input = input.subspan(size);
        }
        const Nanoseconds deadline = coordinator.step(now_);
        advance(coordinator.is_done() ? now_ : std::min(deadline, give_up));
        on_step();
    }
    coordinator_ = nullptr;
    require(coordinator.verdict().status != 0 || user.ended == ranks_per_node * nodes_.size(),
            "the job has succeeded before all its ranks");
    return coordinator.verdict();
}

bool World::is_clean() const {
    return std::ranges::all_of(nodes_, [&](const auto& node) {
        return node->proxy.is_idle() && node->core.process_count() == 0 &&
               node->core.allocated() <= workload_.program.size();
    });
}

size_t World::memory_in_use() const {
    size_t total = 0;
    for (const auto& node : nodes_) {
        total += node->core.allocated();
    }
    return total;
}

} // namespace barempi::simulator
