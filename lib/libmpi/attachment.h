// How this process is attached to its job: by `--slave` on a node, by a variable with --native, and
// with neither, to private memory as a world of one. All three look the same from here on.
#pragma once

#include "libchannel/host_call.h"

namespace barempi::mpi {

class Attachment {
  public:
    /// Attaches at the first call.
    static const Attachment& get();

    channel::Block& block() const { return *block_; }
    const channel::RankFacts& facts() const { return block_->facts; }
    channel::DoorbellPage& doorbells() const { return *doorbells_; }
    uint32_t rank() const { return rank_; }
    formats::ProcessId process() const {
        return formats::ProcessId{static_cast<uint32_t>(facts().world.first) + rank_};
    }
    uint32_t world_size() const { return world_size_; }
    bool is_alone() const { return alone_; }

    channel::Outbox& own_outbox() const { return *own_outbox_; }
    /// Readable only once the doorbell page shows that its rank has joined.
    const channel::Outbox& outbox(unsigned slot) const;
    void wake_proxy(Nanoseconds delay = 0) const;

  private:
    Attachment();
    void attach_on_node();
    void attach_on_linux(const char* variable);
    void attach_alone();
    void check_version() const;

    channel::Block* block_ = nullptr;
    channel::DoorbellPage* doorbells_ = nullptr;
    channel::Outbox* own_outbox_ = nullptr;
    uint64_t first_outbox_ = 0;
    uint64_t outbox_stride_ = 0;
    uint32_t rank_ = 0;
    uint32_t world_size_ = 1;
    int proxy_event_ = -1;
    bool alone_ = false;
};

} // namespace barempi::mpi
