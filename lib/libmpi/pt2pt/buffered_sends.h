// MPI_Bsend. The attached buffer sets how much may be pending, but the copies live on the heap: so
// no pattern of sends that fits by the standard's arithmetic can fail for fragmentation.
#pragma once

#include "libmpi/datatype/buffer.h"
#include "libmpi/pt2pt/engine.h"

#include <list>

namespace barempi::mpi {

class BufferedSends {
  public:
    explicit BufferedSends(Engine& engine) : engine_(engine) {}

    void attach(MutableBytes buffer);
    /// Waits until every message has left.
    MutableBytes detach();
    void send(Peer& to, const Envelope& envelope, const Buffer& data);

  private:
    struct Pending {
        std::vector<std::byte> copy;
        Request request;
    };

    bool forget_first_if_complete();
    bool make_room(size_t size);

    Engine& engine_;
    MutableBytes buffer_;
    size_t overhead_ = MPI_BSEND_OVERHEAD;
    size_t used_ = 0;
    std::list<Pending> pending_;
};

} // namespace barempi::mpi
