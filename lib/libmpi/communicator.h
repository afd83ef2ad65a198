// A communicator: a context for messages, and which process each of its ranks is.
#pragma once

#include "libmpi/engine.h"

namespace barempi::mpi {

class Communicator {
  public:
    /// It takes `context` for the program's messages, and the next one for collectives.
    Communicator(Engine& engine, MPI_Comm handle, uint32_t context, int rank,
                 std::vector<channel::ProcessId> processes)
        : engine_(engine), handle_(handle), context_(context), rank_(rank),
          size_(static_cast<int>(processes.size())), peers_(processes.size()),
          processes_(std::move(processes)) {}

    Engine& engine() const { return engine_; }
    MPI_Comm handle() const { return handle_; }
    uint32_t context() const { return context_; }
    uint32_t collective_context() const { return context_ + 1; }
    int rank() const { return rank_; }
    int size() const { return size_; }
    bool has_rank(int rank) const {
        return static_cast<unsigned>(rank) < static_cast<unsigned>(size_);
    }

    /// In a classic job, throws for a rank that is not on this node.
    Peer& peer(int rank) {
        Peer* known = peers_[rank];
        return known ? *known : meet(rank);
    }

    MPI_Errhandler errhandler = MPI_ERRORS_ARE_FATAL;
    /// Its rank 0 is a FreeNOS host program.
    bool is_classic = false;

  private:
    Peer& meet(int rank);

    Engine& engine_;
    MPI_Comm handle_;
    uint32_t context_;
    int rank_;
    int size_;
    std::vector<Peer*> peers_;
    std::vector<channel::ProcessId> processes_;
};

} // namespace barempi::mpi
