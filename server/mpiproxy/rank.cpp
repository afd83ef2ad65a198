#include "server/mpiproxy/rank.h"

#include <charconv>

namespace barempi::proxy {
namespace {

std::string hexadecimal(uint64_t value) {
    std::array<char, 16> digits{};
    return "0x" +
           std::string(digits.data(), std::to_chars(digits.begin(), digits.end(), value, 16).ptr);
}

/// Text that a rank wrote, and that will reach a terminal.
std::string printable(std::string_view text) {
    std::string result(text);
    std::ranges::replace_if(
        result, [](unsigned char c) { return c < ' ' || c == 0x7f; }, '?');
    return result;
}

void write_facts(channel::RankFacts& facts, const Settings& settings, const JobPlan& job) {
    facts.version = channel::layout_version;
    facts.peer_ring_size = job.peer_ring_size;
    facts.classic = job.classic ? 1 : 0;
    facts.spin_ns = settings.spin;
    facts.boot_time = job.boot_time;
    settings.name.copy(facts.node_name.data(), facts.node_name.size() - 1);
    for (auto& process : facts.process_in_slot) {
        process.store(channel::ProcessId::none, std::memory_order_relaxed);
    }
}

} // namespace

Rank::Rank(Node& node, const core::SharedMemory& board, unsigned slot, const JobPlan& job,
           const RankPlan& plan)
    : node_(node), board_(board.as<channel::Board>()), slot_(slot), image_(plan.image),
      block_(node.cache.allocate(sizeof(channel::Block), sys::Placement::contiguous,
                                 "rank " + std::to_string(plan.rank))),
      mpi_(channel::mpi_endpoint(block().from_proxy, block().from_rank)),
      system_(channel::system_endpoint(block().from_proxy, block().from_rank)),
      loaded_{plan.rank, plan.cores.main(), block_.physical(), sizeof(channel::Block)} {
    report_.rank = plan.rank;
    channel::RankFacts& facts = block().facts;
    write_facts(facts, node.settings, job);
    facts.slot = slot;
    facts.cores = plan.cores;
    facts.board = board.range().begin;

    const std::string rank = std::to_string(plan.rank);
    const std::string count = std::to_string(plan.world_size);
    core::Launch launch{.slot = slot,
                        .cores = plan.cores,
                        .image = image_ ? image_->bytes() : Bytes{},
                        .host_path = plan.program.path,
                        .directory = plan.program.directory,
                        .arguments = plan.program.arguments,
                        .environment = plan.program.environment,
                        .stack_size = job.stack_size,
                        .block = block_,
                        .board = board};
    launch.arguments.insert(launch.arguments.begin() + 1,
                            {"--slave", hexadecimal(block_.range().begin), rank, count});
    launch.environment.push_back("BAREMPI_RANK=" + rank);
    launch.environment.push_back("BAREMPI_SIZE=" + count);

    core::Failure failure = node.core.load(launch);
    if (failure == core::Failure::no_memory && node.cache.give_way()) {
        failure = node.core.load(launch);
    }
    if (failure == core::Failure::no_memory) {
        throw JobFailure(Reason::no_memory, "rank " + rank);
    }
    if (failure != core::Failure::none) {
        throw JobFailure(Reason::bad_program, failure == core::Failure::wrong_machine
                                                  ? "it is built for another processor"
                                                  : "it is no static ELF program that fits");
    }
}

Rank::~Rank() {
    node_.core.destroy(slot_);
}

void Rank::introduce(const Rank& neighbour) {
    // Release: pairs with libmpi's search for a late neighbour, which then reads its memory.
    block().facts.process_in_slot[neighbour.slot_].store(channel::ProcessId{neighbour.number()},
                                                         std::memory_order_release);
}

void Rank::deliver(channel::ProcessId from, Bytes payload) {
    const channel::Routing routing{from};
    if (sizeof routing + payload.size() > channel::largest_record(channel::Half::mpi_size)) {
        throw JobFailure(Reason::other, "another node sent a record that is too long");
    }
    if (has_ended()) {
        return;
    }
    if (waiting_.empty() && mpi_.out.push(bytes_of(routing), payload)) {
        delivered_ = true;
        return;
    }
    auto& record = waiting_.emplace_back(sizeof routing + payload.size());
    put(put(record, bytes_of(routing)), payload);
    undelivered_ += record.size();
}

void Rank::flush() {
    while (!waiting_.empty() && mpi_.out.push(waiting_.front())) {
        undelivered_ -= waiting_.front().size();
        waiting_.pop_front();
        delivered_ = true;
    }
    if (std::exchange(delivered_, false)) {
        ring(board_.mpi[slot_]);
    }
}

void Rank::take_request(const channel::SystemRequest& request, Bytes payload) {
    using Kind = channel::SystemRequest::Kind;
    constexpr size_t most_names = 8;
    constexpr size_t longest_name = 40;
    switch (request.kind) {
    case Kind::read:
        asking_thread_ = request.thread;
        input_wanted_ = std::clamp<uint64_t>(request.number, 1, channel::largest_system_payload);
        break;
    case Kind::reclaim:
        asking_thread_ = request.thread;
        node_.cache.give_way();
        reply({});
        break;
    case Kind::out_of_memory:
        if (report_.refused_memory == 0 || request.number * kib < report_.refused_memory) {
            report_.refused_memory = request.number * kib;
        }
        break;
    case Kind::unsupported:
        if (report_.refused_calls.size() < most_names) {
            report_.refused_calls.push_back(printable(as_text(payload).substr(0, longest_name)));
        }
        break;
    default:
        throw scribbled();
    }
}

void Rank::give_input(Bytes data) {
    input_wanted_ = 0;
    reply(data);
}

/// A rank waits for each reply, so it has only itself to blame for a full ring.
void Rank::reply(Bytes data) {
    if (!system_.out.push(bytes_of(channel::SystemReply{asking_thread_}), data)) {
        throw scribbled();
    }
    ring(board_.system[slot_]);
}

void Rank::set_ending(const sys::Ending& ending) {
    const channel::RankState state = block().state;
    report_.ending = ending;
    report_.phase = state.phase;
    report_.code = state.code;
    report_.abort_reason = printable(field_text(state.abort_reason));
    waiting_.clear();
    undelivered_ = 0;
}

JobFailure Rank::scribbled() const {
    return {Reason::other, "rank " + std::to_string(number()) +
                               " has overwritten its channel to the proxy: look for a stray write"};
}

void Rank::ring(channel::Doorbell& bell) {
    if (bell.ring(channel::proxy_source)) {
        node_.core.wake(bell);
    }
}

} // namespace barempi::proxy
