#include "test/simulator/fake_core.h"

#include "libchannel/host_call.h"

#include <stdexcept>
#include <sys/mman.h>

namespace barempi::simulator {

using Request = channel::SystemRequest;

void require(bool condition, std::string_view complaint) {
    if (!condition) {
        throw std::logic_error(std::string(complaint));
    }
}

std::string Workload::message(unsigned from, unsigned to, unsigned number) const {
    const size_t mix = (from * 31 + to) * 7919 + number * 104'729;
    return std::to_string(number) + std::string(mix % largest_message, static_cast<char>(mix));
}

std::string Workload::line(unsigned rank, unsigned number) {
    return "line " + std::to_string(number) + " of rank " + std::to_string(rank) + '\n';
}

ScriptedRank::ScriptedRank(const core::Launch& launch, const Workload& workload)
    : transfers(std::stoi(launch.arguments.at(3)), workload.largest_transfer), workload_(workload),
      block_(launch.block.as<channel::Block>()),
      doorbells_(launch.doorbells.as<channel::DoorbellPage>()),
      rank_(std::stoi(launch.arguments.at(3))), world_size_(std::stoi(launch.arguments.at(4))),
      mpi_(channel::mpi_endpoint(block_.from_rank, block_.from_proxy)),
      system_(channel::system_endpoint(block_.from_rank, block_.from_proxy)) {}

bool ScriptedRank::is_remote(unsigned rank) const {
    return std::ranges::none_of(block_.facts.process_in_slot, [&](const auto& process) {
        return process.load() == formats::ProcessId{rank};
    });
}

bool ScriptedRank::run() {
    const bool is_first_run = !std::exchange(has_begun_, true);
    for (unsigned distance = 1;
         is_first_run && distance <= std::min(workload_.reach, world_size_ - 1); distance++) {
        if (const unsigned to = (rank_ + distance) % world_size_; is_remote(to)) {
            sent_[to] = 0;
            transfers.plan_sends(to);
        }
        if (const unsigned from = (rank_ + world_size_ - distance) % world_size_; is_remote(from)) {
            received_[from] = 0;
            transfers.plan_receives(from);
        }
    }
    const std::array steps{is_first_run, send(),  transfers.send(mpi_.out),
                           receive(),    write(), window_replies_ > 0 ? use_window() : read()};
    const bool moved = std::ranges::count(steps, true) > 0;
    is_stuck_ = !moved;
    if (moved) {
        (void)doorbells_.proxy.ring(block_.facts.slot);
    }
    return moved;
}

bool ScriptedRank::is_done() const {
    return sent_.empty() && received_.empty() && transfers.is_done() &&
           lines_written_ == workload_.lines && input_ended_ &&
           (!workload_.deadlocks || rank_ != 0);
}

bool ScriptedRank::is_asleep() const {
    channel::Consumer in = mpi_.in;
    channel::Consumer replies = system_.in;
    const bool awaits_window = window_replies_ > 0 && replies.peek().empty();
    return has_begun_ && in.peek().empty() && lines_written_ == workload_.lines &&
           (input_ended_ || awaits_window) &&
           ((sent_.empty() && !transfers.has_records()) || is_stuck_);
}

bool ScriptedRank::send() {
    bool moved = false;
    for (auto& [to, count] : sent_) {
        const channel::Routing routing{formats::ProcessId{to}};
        if (mpi_.out.push(bytes_of(routing), text_bytes(workload_.message(rank_, to, count)))) {
            count++;
            moved = true;
        }
    }
    std::erase_if(sent_, [&](const auto& entry) { return entry.second == workload_.messages; });
    return moved;
}

bool ScriptedRank::receive() {
    const Bytes record = mpi_.in.peek();
    Bytes payload = record;
    const auto routing = take<channel::Routing>(payload);
    if (!routing) {
        return false;
    }
    if (transfers.take(*routing, payload)) {
        (void)mpi_.in.pop(record);
        return true;
    }
    const auto from = static_cast<unsigned>(routing->process);
    require(received_.contains(from), "a message came twice, or from nowhere");
    require(as_text(payload) == workload_.message(from, rank_, received_[from]),
            "a message is damaged or out of order");
    if (++received_[from] == workload_.messages) {
        received_.erase(from);
    }
    (void)mpi_.in.pop(record);
    return true;
}

bool ScriptedRank::write() {
    const bool wrote = lines_written_ < workload_.lines &&
                       system_.out.push(bytes_of(Request{Request::Kind::write, 0, 1}),
                                        text_bytes(Workload::line(rank_, lines_written_)));
    lines_written_ += wrote ? 1 : 0;
    return wrote;
}

bool ScriptedRank::read() {
    if (!input_ended_ && !input_asked_) {
        return input_asked_ = system_.out.push(bytes_of(Request{Request::Kind::read, 0, 3'000}));
    }
    const Bytes record = system_.in.peek();
    if (record.empty()) {
        return false;
    }
    input_ += as_text(record.subspan(sizeof(channel::SystemReply)));
    input_ended_ = record.size() == sizeof(channel::SystemReply);
    require(!input_ended_ || input_ == workload_.input,
            "rank 0 has read other input than was given");
    input_asked_ = false;
    (void)system_.in.pop(record);
    return true;
}

bool ScriptedRank::use_window() {
    if (!std::exchange(window_asked_, true)) {
        const channel::SlotSet slots{1};
        return window_asked_ = system_.out.push(
                   bytes_of(Request{Request::Kind::make_segment, 0, workload_.window_size}),
                   bytes_of(slots));
    }
    const Bytes record = system_.in.peek();
    const auto address = barempi::load<uint64_t>(record, sizeof(channel::SystemReply));
    if (!address) {
        return false;
    }
    if (window_replies_ == 2) {
        require(*address != 0, "a window that fits has been refused");
        if (!system_.out.push(bytes_of(Request{Request::Kind::free_segment, 0, *address}))) {
            return false;
        }
    }
    window_replies_--;
    (void)system_.in.pop(record);
    return true;
}

/// Clearing memory takes as long as it does under an emulator on a busy host.
void FakeCore::clear(uint64_t size) {
    bytes_cleared_ += size;
    time_spent_ += size / mib * 10 * millisecond;
}

std::optional<core::SharedMemory> FakeCore::allocate(size_t size, sys::Placement /*placement*/) {
    clear(size);
    return reserve(size);
}

bool FakeCore::commit(Range slice) {
    clear(slice.size());
    return true;
}

std::optional<core::SharedMemory> FakeCore::reserve(size_t size) {
    void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(memory != MAP_FAILED, "the host is out of memory");
    allocated_ += size;
    return core::SharedMemory(*this, {static_cast<std::byte*>(memory), size}, 0);
}

void FakeCore::release(MutableBytes memory) {
    allocated_ -= memory.size();
    unfreed_ += memory.size();
    munmap(memory.data(), memory.size());
}

core::Failure FakeCore::load(const core::Launch& launch) {
    require(as_text(launch.image) == as_text(workload_.program), "the program has arrived damaged");
    require(ranks_.try_emplace(launch.slot, launch, workload_).second, "a slot is used twice");
    require(!is_freeing(), "the proxy has waited for memory to be freed");
    ranks_.at(launch.slot).unpopulated = workload_.static_size;
    return core::Failure::none;
}

core::Progress FakeCore::populate(unsigned slot) {
    uint64_t& unpopulated = ranks_.at(slot).unpopulated;
    const uint64_t size = std::min(unpopulated, core::slice_size);
    if (size > resources().free_for_ranks()) {
        return core::Progress::no_memory;
    }
    clear(size);
    allocated_ += size;
    unpopulated -= size;
    return unpopulated == 0 ? core::Progress::finished : core::Progress::unfinished;
}

void FakeCore::start(unsigned slot) {
    require(ranks_.at(slot).unpopulated == 0, "a rank has started without all its memory");
    ranks_.at(slot).is_running = true;
}

void FakeCore::destroy(unsigned slot) {
    const uint64_t size = workload_.static_size - ranks_.at(slot).unpopulated;
    allocated_ -= size;
    unfreed_ += size;
    ranks_.erase(slot);
    std::erase(ended_, slot);
}

bool FakeCore::read(unsigned slot, uint64_t address, MutableBytes out) {
    const Bytes memory = ranks_.at(slot).transfers.memory_at(address, out.size());
    put(out, memory);
    return !memory.empty();
}

bool FakeCore::write(unsigned slot, uint64_t address, Bytes data) {
    const MutableBytes memory = ranks_.at(slot).transfers.memory_at(address, data.size());
    put(memory, data.first(memory.size()));
    return !memory.empty();
}

bool FakeCore::run() {
    bool moved = is_freeing();
    unfreed_ -= std::min(unfreed_, core::slice_size);
    for (auto& [slot, rank] : ranks_) {
        if (rank.is_running && rank.run()) {
            moved = true;
            moves_++;
            if (rank.is_done()) {
                rank.is_running = false;
                ended_.push_back(slot);
            }
        }
    }
    return moved;
}

std::optional<uint64_t> FakeCore::quiescent_epoch() {
    const bool all_asleep = std::ranges::all_of(ranks_, [](const auto& each) {
        return !each.second.is_running || each.second.is_asleep();
    });
    return all_asleep && ended_.empty() ? std::optional(moves_) : std::nullopt;
}

std::optional<core::ProcessEnding> FakeCore::next_ending() {
    if (ended_.empty()) {
        return std::nullopt;
    }
    const unsigned slot = ended_.back();
    ended_.pop_back();
    return core::ProcessEnding{slot, {.cause = sys::Cause::exited}};
}

} // namespace barempi::simulator
