// All that exists between MPI_Init and MPI_Finalize.
#pragma once

#include "libmpi/buffered_sends.h"
#include "libmpi/communicator.h"
#include "libmpi/handle_table.h"

namespace barempi::mpi {

/// A request that the program holds.
struct Operation {
    Request request;
    Communicator* communicator;
    bool is_receive;
};

struct UserErrhandler {
    MPI_Comm_errhandler_function* function;
    unsigned references;
};

using Operations = HandleTable<MPI_Request, Operation>;

struct Runtime {
    explicit Runtime(int level);

    /// Takes over a request that the program has freed before it was complete.
    void adopt(Operations::Entry& operation);
    /// Waits for all that others still expect of this rank.
    void finish();

    Engine engine;
    Communicator world;
    Communicator self;
    Operations operations;
    HandleTable<MPI_Errhandler, UserErrhandler> errhandlers;
    BufferedSends buffered{engine};
    int thread_level;

  private:
    std::vector<Operations::Entry*> orphans_;
    size_t next_sweep_ = 0;
};

/// Null before MPI_Init and after MPI_Finalize.
extern Runtime* active_runtime;

} // namespace barempi::mpi
