// A CoreClient whose processes are scripts. They use the real channel block, so the proxy above
// them runs exactly as on a node.
#pragma once

#include "libcore/core_client.h"
#include "test/simulator/scripted_transfers.h"

#include <map>

namespace barempi::simulator {

/// Throws std::logic_error: something happened that no network can excuse.
void require(bool condition, std::string_view complaint);

/// What the ranks of a job do. Each sends `messages` to each of the `reach` ranks after it and
/// checks those from the ranks before it. Each writes `lines` lines, and rank 0 reads and checks
/// `input`.
struct Workload {
    std::vector<std::byte> program;
    unsigned messages = 0;
    size_t largest_message = 1;
    unsigned reach = 1;
    unsigned lines = 0;
    std::string input;
    bool deadlocks = false;      ///< Rank 0 then waits for a message that never comes.
    uint64_t static_size = 0;    ///< Of each rank's zeroed data.
    uint64_t window_size = 0;    ///< Rank 0 first has a segment of this size made, and freed again.
    size_t largest_transfer = 0; ///< Unless it is 0, each pair also has long messages.

    std::string message(unsigned from, unsigned to, unsigned number) const;
    static std::string line(unsigned rank, unsigned number);
};

class ScriptedRank {
  public:
    ScriptedRank(const core::Launch& launch, const Workload& workload);

    /// Returns whether the process has made progress.
    bool run();
    bool is_done() const;
    /// Only a message, or room for one, can move it on.
    bool is_asleep() const;

    ScriptedTransfers transfers;
    bool is_running = false;
    uint64_t unpopulated = 0; ///< How much of its static data it still lacks.

  private:
    bool is_remote(unsigned rank) const;
    bool send();
    bool receive();
    bool write();
    bool read();
    bool use_window();

    const Workload& workload_;
    channel::Block& block_;
    channel::DoorbellPage& doorbells_;
    unsigned rank_;
    unsigned world_size_;
    channel::Endpoint mpi_;
    channel::Endpoint system_;
    bool has_begun_ = false;
    bool is_stuck_ = false;
    // Counts by peer. A peer is dropped when it has had all its messages.
    std::map<unsigned, unsigned> sent_;
    std::map<unsigned, unsigned> received_;
    unsigned lines_written_ = 0;
    std::string input_;
    bool input_asked_ = false;
    bool input_ended_ = rank_ != 0;
    bool window_asked_ = false;
    /// How many replies about its window it has yet to get.
    unsigned window_replies_ = rank_ == 0 && workload_.window_size != 0 ? 2 : 0;
};

/// Like a node's core server, it takes time to clear memory and frees it in the background.
class FakeCore final : public core::CoreClient {
  public:
    explicit FakeCore(const Workload& workload) : workload_(workload) {}

    core::Resources resources() override { return {2, gib, gib - allocated_ - unfreed_}; }
    std::optional<core::SharedMemory> allocate(size_t size, sys::Placement placement) override;
    std::optional<core::SharedMemory> reserve(size_t size) override;
    bool commit(Range slice) override;
    bool is_freeing() const override { return unfreed_ != 0; }
    uint64_t footprint(Bytes /*image*/, uint64_t /*stack_size*/) override {
        return workload_.static_size;
    }
    core::Failure load(const core::Launch& launch) override;
    core::Progress populate(unsigned slot) override;
    bool lend(unsigned slot, Range /*slice*/) override { return ranks_.contains(slot); }
    void start(unsigned slot) override;
    void stop(unsigned slot) override { ranks_.at(slot).is_running = false; }
    void destroy(unsigned slot) override;
    std::optional<core::ProcessEnding> next_ending() override;
    std::optional<uint64_t> quiescent_epoch() override;
    std::vector<formats::ThreadView>
    inspect(core::RankSpace /*space*/,
            std::span<const formats::CodeMapping> /*libraries*/) override {
        return {};
    }
    bool reaches_ranks() const override { return true; }
    bool read(unsigned slot, uint64_t address, MutableBytes out) override;
    bool write(unsigned slot, uint64_t address, Bytes data) override;
    void wake(const std::atomic<uint32_t>& /*word*/) override {}

    /// Returns whether any rank, or the freeing of memory, got anywhere.
    bool run();
    /// For how long the proxy has waited for this since the last call.
    Nanoseconds take_time_spent() { return std::exchange(time_spent_, 0); }
    uint64_t bytes_cleared() const { return bytes_cleared_; }
    size_t allocated() const { return allocated_; }
    size_t process_count() const { return ranks_.size(); }

  private:
    void release(MutableBytes memory) override;
    void clear(uint64_t size);

    const Workload& workload_;
    size_t allocated_ = 0;
    uint64_t unfreed_ = 0;
    uint64_t bytes_cleared_ = 0;
    Nanoseconds time_spent_ = 0;
    std::map<unsigned, ScriptedRank> ranks_;
    std::vector<unsigned> ended_;
    uint64_t moves_ = 0;
};

} // namespace barempi::simulator
