// The CoreClient on a node: each call is a request to the core server.
#pragma once

#include "libcore/core_client.h"

namespace barempi::core {

class NodeClient final : public CoreClient {
  public:
    Resources resources() override;
    std::optional<SharedMemory> allocate(size_t size, sys::Placement placement) override;
    Failure load(const Launch& launch) override;
    bool lend(unsigned slot, const SharedMemory& memory) override;
    void start(unsigned slot) override;
    void stop(unsigned slot) override;
    void destroy(unsigned slot) override;
    std::optional<ProcessEnding> next_ending() override;
    std::optional<uint64_t> rest() override;
    std::vector<ThreadView> inspect(unsigned slot) override;
    void wake(const std::atomic<uint32_t>& word) override;

    /// Maps a device's registers for good. Returns null if it cannot.
    volatile std::byte* map_device(Range physical);

    /// Call it at least once in CoreLink::longest_lap.
    void show_sign_of_life() { link_.laps.add(); }

    /// Rings when `next_ending` has news.
    channel::Doorbell& ending_bell() { return link_.ending_bell; }

  private:
    void release(MutableBytes memory) override;
    Reply ask(const Request& request);

    CoreLink& link_ = CoreLink::mapped();
    channel::Endpoint server_ = link_.client();
    bool may_have_endings_ = false;
};

} // namespace barempi::core
