// One buffer for MPI_Bsend. It sets how much may be pending, but the copies live on the heap: so no
// pattern of sends that fits by the standard's arithmetic can fail for fragmentation.
#pragma once

#include "libmpi/datatype/buffer.h"
#include "libmpi/pt2pt/engine.h"

#include <list>

namespace barempi::mpi {

class BufferedSends {
  public:
    explicit BufferedSends(Engine& engine) : engine_(engine) {}

    /// MPI_BUFFER_AUTOMATIC sets no limit.
    void attach(MutableBytes buffer);
    /// These two wait until every message has left.
    MutableBytes detach();
    void flush();
    /// Completes the request once the messages that are pending now have left.
    void start_flush(Request& request);
    void send(Peer& to, const Envelope& envelope, const Buffer& data);

  private:
    struct Pending final : RequestOps {
        Pending(BufferedSends& sends, size_t size) : owner(sends), copy(size) {}
        void on_complete(const Request& /*request*/) noexcept override { owner.retire(*this); }

        BufferedSends& owner;
        std::vector<std::byte> copy;
        Request request;
        uint64_t number = 0;
        std::list<Pending>::iterator place;
    };

    bool has_room(size_t size) const;
    void retire(Pending& sent) noexcept;

    Engine& engine_;
    MutableBytes buffer_;
    size_t overhead_ = MPI_BSEND_OVERHEAD;
    size_t used_ = 0;
    uint64_t sends_ = 0;
    std::list<Pending> pending_; // The oldest first.
    std::list<Pending> retired_; // The engine may still have been looking at their requests.
    std::list<std::pair<uint64_t, Request*>> flushes_; // Each with the number of its last send.
};

} // namespace barempi::mpi
