// The CoreClient on a node, where each call is a request to the core server. Requests to stop,
// destroy or release are queued, because the end of a job brings hundreds at once, and `free_some`
// sends them in order.
#pragma once

#include "libcore/core_client.h"

namespace barempi::core {

class NodeClient final : public CoreClient {
  public:
    NodeClient();

    Resources resources() override;
    std::optional<SharedMemory> allocate(size_t size, sys::Placement placement) override;
    std::optional<SharedMemory> reserve(size_t size) override;
    bool commit(Range slice) override;
    bool is_freeing() const override { return !removals_.empty(); }
    uint64_t footprint(Bytes image, uint64_t stack_size) override;
    Failure load(const Launch& launch) override;
    Progress populate(unsigned slot) override;
    bool lend(unsigned slot, Range slice) override;
    bool lend_file(RankSpace space, Range slice, uint64_t address, sys::Access access) override;
    void start(unsigned slot) override;
    void stop(unsigned slot) override;
    void destroy(unsigned slot) override;
    Failure fork(RankSpace child, uint32_t parent, const ForkRequest& request) override;
    Failure exec(RankSpace child, uint32_t parent, const Exec& program) override;
    Progress populate_child(RankSpace child) override;
    void start_child(RankSpace child) override;
    void destroy_space(RankSpace space) override;
    void join(RankSpace space) override;
    bool catches(unsigned slot, const channel::RankState& state, int signal) override;
    void signal(unsigned slot, channel::RankState& state, int signal) override;
    void alert(const channel::RankState& state) override;
    std::optional<ProcessEnding> next_ending() override;
    std::optional<uint64_t> quiescent_epoch() override;
    std::vector<formats::ThreadView>
    inspect(RankSpace space, std::span<const formats::CodeMapping> libraries) override;
    bool reaches_ranks() const override { return true; }
    bool read(unsigned slot, uint64_t address, MutableBytes out) override;
    bool write(unsigned slot, uint64_t address, Bytes data) override;
    void wake(const std::atomic<uint32_t>& word) override;

    /// The proxy calls this in each iteration of its loop, and must not sleep while `is_freeing`.
    void free_some();

    /// Maps a device's registers for good. Returns null if it cannot.
    volatile std::byte* map_device(Range physical);

    /// The proxy calls this at least once in each CoreLink::longest_lap, or the core server
    /// restarts it.
    void show_sign_of_life() { link_.laps.add(); }

    /// Rings when `next_ending` has news.
    channel::Doorbell& ending_bell() { return link_.ending_bell; }

  private:
    /// A request to stop, destroy or release.
    struct Removal {
        CoreRequest::Kind kind;
        uint32_t slot = 0;
        uint32_t space = 0;
        uint64_t address = 0;
    };

    void release(MutableBytes memory) override;
    void free_all();
    CoreReply ask(const CoreRequest& request);
    CoreReply ask_for_memory(const CoreRequest& request);
    std::optional<SharedMemory> ask_for_shared_memory(const CoreRequest& request);

    CoreLink& link_ = CoreLink::mapped();
    channel::Endpoint server_ = link_.client();
    std::vector<Removal> removals_; // The oldest first.
    bool may_have_endings_ = false;
};

} // namespace barempi::core
