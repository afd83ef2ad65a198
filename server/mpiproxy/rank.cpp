#include "server/mpiproxy/rank.h"

#include "libbase/printable.h"

#include <cassert>
#include <charconv>

namespace barempi::proxy {
namespace {

/// Each thread has at most one call open, so a rank with more than this has a corrupt channel.
constexpr size_t most_calls = 2048;

std::string hexadecimal(uint64_t value) {
    std::array<char, 16> digits{};
    return "0x" +
           std::string(digits.data(), std::to_chars(digits.begin(), digits.end(), value, 16).ptr);
}

void write_facts(channel::RankFacts& facts, const Settings& settings, const JobPlan& job) {
    facts.version = channel::layout_version;
    facts.peer_ring_size = job.peer_ring_size;
    facts.node = job.node;
    facts.classic = job.classic ? 1 : 0;
    facts.overcommits = job.overcommits ? 1 : 0;
    facts.spin_ns = settings.spin;
    facts.boot_time = job.boot_time;
    const std::string& name = job.node_name.empty() ? settings.name : job.node_name;
    name.copy(facts.node_name.data(), facts.node_name.size() - 1);
    for (auto& process : facts.process_in_slot) {
        process.store(formats::ProcessId::none, std::memory_order_relaxed);
    }
}

} // namespace

Rank::Rank(Node& node, const core::SharedMemory& doorbells, Segments& segments, unsigned slot,
           const JobPlan& job, const RankPlan& plan)
    : node_(node), doorbells_(doorbells.as<channel::DoorbellPage>()), segments_(segments),
      job_(job), slot_(slot), image_(plan.image),
      spaces_(node, slot, job.stack_size, job.overcommits),
      block_(node.cache.allocate(sizeof(channel::Block), sys::Placement::contiguous,
                                 "rank " + std::to_string(plan.process))),
      mpi_(channel::mpi_endpoint(block().from_proxy, block().from_rank)),
      system_(channel::system_endpoint(block().from_proxy, block().from_rank)),
      loaded_{plan.process, plan.cores.main(), block_.physical(), sizeof(channel::Block)} {
    assert(slot < channel::max_slots && !plan.program.arguments.empty());
    report_.rank = plan.process;
    channel::RankFacts& facts = block().facts;
    write_facts(facts, node.settings, job);
    facts.slot = slot;
    facts.proxy_moves_data = node.core.reaches_ranks() ? 1 : 0;
    facts.debug_mode = job.debugged == formats::ProcessId{plan.process}
                           ? formats::debug::Mode::from_start
                       : job.halts_crashes ? formats::debug::Mode::on_crash
                                           : formats::debug::Mode::off;
    facts.cores = plan.cores;
    facts.world = plan.world;
    std::ranges::copy(plan.node_of_rank, facts.node_of_rank.begin());
    facts.doorbell_page = doorbells.range().begin;

    const std::string rank = std::to_string(plan.process - static_cast<uint32_t>(plan.world.first));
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
                        .doorbells = doorbells,
                        .has_input = plan.has_input,
                        .overcommits = job.overcommits};
    launch.arguments.insert(launch.arguments.begin() + 1,
                            {"--slave", hexadecimal(block_.range().begin), rank, count});
    launch.environment.push_back("BAREMPI_RANK=" + rank);
    launch.environment.push_back("BAREMPI_SIZE=" + count);
    if (image_ && plan.program.path.starts_with('/')) {
        launch.environment.push_back("BAREMPI_PROGRAM=" + plan.program.path);
    }

    core::Failure failure = node.core.load(launch);
    if (failure == core::Failure::no_memory && node.cache.evict_unused()) {
        failure = node.core.load(launch);
    }
    if (failure == core::Failure::no_memory) {
        throw JobFailure(Reason::no_memory, "rank " + rank);
    }
    if (failure != core::Failure::none) {
        throw JobFailure(Reason::bad_program, failure == core::Failure::wrong_machine
                                                  ? "it is built for another processor"
                                                  : "it is no ELF program that fits");
    }
}

Rank::~Rank() {
    node_.core.destroy(slot_);
}

bool Rank::populate() {
    const core::Progress progress = node_.core.populate(slot_);
    if (progress == core::Progress::no_memory && !node_.cache.evict_unused()) {
        const auto first = static_cast<uint32_t>(block().facts.world.first);
        throw JobFailure(Reason::no_memory, "rank " + std::to_string(number() - first));
    }
    return progress == core::Progress::finished;
}

void Rank::introduce(const Rank& neighbour) {
    // Release: pairs with libmpi's search for a late neighbour, which then reads its memory.
    block().facts.process_in_slot[neighbour.slot_].store(formats::ProcessId{neighbour.number()},
                                                         std::memory_order_release);
}

void Rank::announce_departure(unsigned slot) {
    if (knows(slot) && slot != slot_) {
        deliver({formats::ProcessId::launcher},
                bytes_of(std::array<uint32_t, 3>{channel::departure_notice, 1, slot}));
    }
}

bool Rank::knows(unsigned slot) const {
    return block().facts.process_in_slot[slot].load(std::memory_order_relaxed) !=
           formats::ProcessId::none;
}

void Rank::forget(unsigned slot) {
    block().facts.process_in_slot[slot].store(formats::ProcessId::none, std::memory_order_relaxed);
}

bool Rank::has_finalized() const {
    const bool has = state().phase == formats::Phase::finalized;
    // Acquire: pairs with the fence in the rank's last ring of the doorbell.
    std::atomic_thread_fence(std::memory_order_acquire);
    return has;
}

void Rank::wake_if_memory_changed(uint64_t free_memory) {
    const bool lacks_memory =
        std::ranges::any_of(state().sleeps, [](const formats::WaitReport& wait) {
            return wait.kind != formats::WaitReport::Kind::none &&
                   wait.refused_from != formats::ProcessId::none;
        });
    mpi_has_news_ |= lacks_memory && free_memory_at_check_ != free_memory;
    free_memory_at_check_ = lacks_memory ? std::optional(free_memory) : std::nullopt;
    announce_news();
}

std::optional<channel::Read> Rank::deliver(channel::Routing routing, Bytes payload) {
    if (sizeof routing + payload.size() > channel::largest_record(channel::Half::mpi_size)) {
        throw JobFailure(Reason::other, "another node sent a record that is too long");
    }
    if (has_ended()) {
        return std::nullopt;
    }
    const bool is_packet = routing.kind == channel::Routing::Kind::packet &&
                           routing.process != formats::ProcessId::launcher;
    const auto read = expectations.note(routing.process, is_packet ? payload : Bytes{});
    if (waiting_.empty() && mpi_.out.push(bytes_of(routing), payload)) {
        mpi_has_news_ |= !read;
        return read;
    }
    mpi_has_news_ = true;
    auto& record = waiting_.emplace_back(sizeof routing + payload.size());
    put(put(record, bytes_of(routing)), payload);
    undelivered_ += record.size();
    return read;
}

void Rank::read(uint64_t address, MutableBytes out, Use use) const {
    if (!node_.core.read(slot_, address, out)) {
        throw bad_buffer(address, use, "sends from");
    }
}

void Rank::write(uint64_t address, Bytes data, Use use) const {
    if (!node_.core.write(slot_, address, data)) {
        throw bad_buffer(address, use, "receives into");
    }
}

JobFailure Rank::bad_buffer(uint64_t address, Use use, const char* verb) const {
    const std::string what =
        "rank " + std::to_string(number()) + " " + (use == Use::window ? "exposes" : verb);
    if (node_.core.resources().free_for_ranks() < sys::page_size) {
        return {Reason::no_memory, "a buffer that " + what};
    }
    return {Reason::other,
            what + " a bad address, near " + hexadecimal(address) +
                ": its buffer is too short, or was freed or protected before " +
                (use == Use::window ? "the window was freed" : "the call was complete")};
}

void Rank::flush() {
    if (!waiting_.empty() && has_finalized()) {
        waiting_.clear();
        undelivered_ = 0;
    }
    while (!waiting_.empty() && mpi_.out.push(waiting_.front())) {
        assert(undelivered_ >= waiting_.front().size());
        undelivered_ -= waiting_.front().size();
        waiting_.pop_front();
        mpi_has_news_ = true;
    }
    for (; !waiting_replies_.empty() && system_.out.push(waiting_replies_.front());
         waiting_replies_.pop_front()) {
        system_has_news_ = true;
    }
    announce_news();
}

bool Rank::take_libmpi_request(Bytes record, const CallHost& call_host) {
    const auto request = take<channel::SystemRequest>(record);
    if (!request) {
        throw corrupt_channel();
    }
    return take_request(*request, record, call_host);
}

bool Rank::take_host_call(const channel::SystemRequest& request, Bytes part,
                          const CallHost& call_host) {
    std::vector<std::byte>& call = unfinished_calls_[request.caller];
    if (!call_host || call.size() + part.size() > channel::largest_host_call ||
        unfinished_calls_.size() + open_calls_ > most_calls) {
        throw corrupt_channel();
    }
    const size_t before = call.size();
    call.insert(call.end(), part.begin(), part.end());
    if (request.number == 0) {
        return true;
    }
    open_calls_++; // The reply may come at once, from a cache.
    if (waiting_replies_.size() > most_calls || !call_host(request.caller, call)) {
        open_calls_--;
        call.resize(before);
        return false;
    }
    unfinished_calls_.erase(request.caller);
    return true;
}

void Rank::take_segment_request(const channel::SystemRequest& request, Bytes payload) {
    if (open_calls_++ > most_calls) {
        throw corrupt_channel();
    }
    if (request.kind == channel::SystemRequest::Kind::free_segment) {
        segments_.free(number(), request.caller, request.number);
    } else {
        segments_.make(number(), request.caller, request.number,
                       load<channel::SlotSet>(payload).value_or(channel::SlotSet{}));
    }
}

/// What the proxy keeps for a window must not come out of the servers' reserve.
void Rank::take_exposure(const channel::SystemRequest& request, Bytes payload) {
    const auto exposure = load<mpi::rma::Exposure>(payload);
    if (!exposure) {
        throw corrupt_channel();
    }
    const auto may_grow = [&] {
        if (node_.core.resources().free_for_ranks() < sys::page_size) {
            node_.cache.evict_unused();
        }
        return node_.core.resources().free_for_ranks() >= sys::page_size;
    };
    const uint64_t is_done = windows.change(request.number, *exposure, may_grow) ? 1 : 0;
    reply(request.caller, bytes_of(is_done));
}

bool Rank::take_request(const channel::SystemRequest& request, Bytes payload,
                        const CallHost& call_host) {
    using Kind = channel::SystemRequest::Kind;
    constexpr size_t most_names = 8;
    constexpr size_t longest_name = 40;
    switch (request.kind) {
    case Kind::read:
        input_caller_ = request.caller;
        input_wanted_ = std::clamp<uint64_t>(request.number, 1, channel::largest_system_payload);
        break;
    case Kind::reclaim:
        node_.cache.evict_unused();
        if (node_.core.is_freeing()) {
            return false;
        }
        reply(request.caller, {});
        break;
    case Kind::host_call:
        return take_host_call(request, payload, call_host);
    case Kind::forgotten:
        forget(request.number % channel::max_slots);
        break;
    case Kind::make_segment:
    case Kind::free_segment:
        take_segment_request(request, payload);
        break;
    case Kind::count_resent:
        reply(request.caller, bytes_of(job_.count_resent()));
        break;
    case Kind::expose:
        take_exposure(request, payload);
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
        throw corrupt_channel();
    }
    return true;
}

void Rank::give_input(Bytes data) {
    input_wanted_ = 0;
    reply(input_caller_, data);
}

void Rank::give_reply(uint32_t caller, Bytes data) {
    open_calls_ -= std::min<size_t>(open_calls_, 1);
    reply(caller, data);
}

/// A healthy rank reads each reply before it asks again, so replies pile up only if its channel is
/// corrupt.
void Rank::reply(uint32_t caller, Bytes data) {
    constexpr size_t most_waiting = 64 * kib;
    if (waiting_replies_.size() > most_waiting) {
        throw corrupt_channel();
    }
    channel::in_parts(data, [&](Bytes part, bool is_last) {
        const channel::SystemReply header{caller, is_last ? 1U : 0U};
        std::vector<std::byte> record(sizeof header + part.size());
        put(put(record, bytes_of(header)), part);
        if ((caller & formats::launcher_caller) != 0) {
            deliver({formats::ProcessId::launcher}, record);
        } else if (!has_ended()) {
            waiting_replies_.push_back(std::move(record));
        }
    });
    flush();
}

void Rank::sample_polls() {
    poll_samples_ = {poll_samples_[1], {state().idle_polls.value(), state().packets_taken.value()}};
}

wire::RankView Rank::view() const {
    using Need = wire::RankView::Need;
    wire::RankView view{number(), state().phase};
    if (state().awaiting_proxy.load(std::memory_order_relaxed) != 0) {
        view.need = input_wanted_ > 0 ? Need::input : Need::host;
    }
    if (state().idle_polls.value() != poll_samples_[0].polls &&
        state().packets_taken.value() == poll_samples_[1].packets) {
        view.poll = state().poll;
    }
    std::ranges::copy_if(state().sleeps, std::back_inserter(view.sleeps), [](const auto& wait) {
        return wait.kind != formats::WaitReport::Kind::none;
    });
    view.threads = threads();
    return view;
}

void Rank::set_ending(const sys::Ending& ending) {
    report_.ending = ending;
    report_.phase = state().phase;
    report_.code = state().code;
    report_.abort_reason = printable(field_text(state().abort_reason));
    waiting_.clear();
    waiting_replies_.clear();
    undelivered_ = 0;
}

JobFailure Rank::corrupt_channel() const {
    return {Reason::other, "rank " + std::to_string(number()) +
                               " has overwritten its channel to the proxy: look for a stray write"};
}

void Rank::announce_news() {
    if (std::exchange(mpi_has_news_, false) && doorbells_.mpi[slot_].ring(channel::proxy_source)) {
        node_.core.wake(doorbells_.mpi[slot_].word());
    }
    if (std::exchange(system_has_news_, false)) {
        // Release: pairs with liblinux's `wait_for`.
        doorbells_.system_news[slot_].fetch_add(1, std::memory_order_release);
        node_.core.wake(doorbells_.system_news[slot_]);
    }
}

} // namespace barempi::proxy
