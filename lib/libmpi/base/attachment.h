// How this process is attached to its job: by `--slave` on a node, by a variable with --native, and
// with neither, to private memory as a world of one. All three look the same from here on. It
// belongs to the process and not to the instance, since MPI_Abort and a crash need it at any time.
#pragma once

#include "libchannel/block.h"
#include "libmpi/base/process_info.h"

namespace barempi::mpi {

class Attachment {
  public:
    /// Attaches at the first call.
    static const Attachment& get();

    channel::Block& block() const { return *block_; }
    const channel::RankFacts& facts() const { return block_->facts; }
    channel::DoorbellPage& doorbells() const { return *doorbells_; }
    const ProcessInfo& info() const { return info_; }

    /// Takes the rank's place among its neighbours, or ends the process if another has.
    void begin_mpi() const;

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
    void fill_info(uint32_t rank, uint32_t world_size);

    channel::Block* block_ = nullptr;
    channel::DoorbellPage* doorbells_ = nullptr;
    channel::Outbox* own_outbox_ = nullptr;
    uint64_t first_outbox_ = 0;
    uint64_t outbox_stride_ = 0;
    ProcessInfo info_;
    int proxy_event_ = -1;
};

} // namespace barempi::mpi
