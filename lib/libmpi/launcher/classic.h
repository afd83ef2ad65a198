// In a classic job, rank 0 is a FreeNOS host program. To and from it runs a stream of bytes, with
// neither tags nor message bounds, that only MPI_Send and MPI_Recv can reach.
#pragma once

#include "libmpi/pt2pt/engine.h"

namespace barempi::mpi {

class ClassicStream final : RecordSink {
  public:
    explicit ClassicStream(Engine& engine);

    void send(const Buffer& buffer);
    /// Fills all of the buffer.
    void receive(const Buffer& buffer);

  private:
    void take(Bytes record) noexcept override;

    Engine& engine_;
    std::pmr::vector<std::byte> input_;
};

/// A classic job starts its ranks one by one, so a neighbour may be late. This throws if the
/// process is not on this node after a few seconds.
void await_classic_neighbour(Engine& engine, ProcessId process);

} // namespace barempi::mpi
