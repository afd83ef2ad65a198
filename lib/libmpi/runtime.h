// All that exists between MPI_Init and MPI_Finalize.
#pragma once

#include "libmpi/buffered_sends.h"
#include "libmpi/communicator.h"
#include "libmpi/datatypes/reduction.h"
#include "libmpi/operation.h"

#include <map>
#include <thread>

namespace barempi::mpi {

struct UserErrhandler {
    MPI_Comm_errhandler_function* function;
    unsigned references;
};

/// What MPI_Mprobe has taken out of the matching.
struct ProbedMessage {
    Unmatched* message;
    MPI_Comm comm;
};

struct UserError {
    int error_class;
    std::string text{};
};

struct Runtime {
    explicit Runtime(int level);

    uint32_t new_context();
    /// Gives a new communicator its handle, and the error handler of its parent. Null gives
    /// MPI_COMM_NULL.
    MPI_Comm publish(std::shared_ptr<Communicator> communicator, const Communicator& parent);
    /// Deletes its attributes, and takes its handle away.
    void withdraw(Communicator& communicator);
    /// A handler lives until the program and every communicator have let go of it.
    void count_references(MPI_Errhandler handler, int change);

    /// Takes over a send or a receive that the program has freed before it was complete.
    void adopt(Operations::Entry& operation);
    void remove(Operations::Entry& operation) {
        operation.task.reset();
        operations.remove(operation);
    }
    /// Waits for all that others still expect of this rank.
    void finish();

    Engine engine;
    std::shared_ptr<Communicator> world;
    std::shared_ptr<Communicator> self;
    MPI_Comm parent = MPI_COMM_NULL;
    Operations operations;
    SharedHandles<MPI_Comm, Communicator, HandleKind::comm> communicators;
    SharedHandles<MPI_Datatype, Datatype, HandleKind::datatype> datatypes;
    SharedHandles<MPI_Group, const Group, HandleKind::group> groups;
    HandleTable<MPI_Op, UserOp, HandleKind::op> ops;
    HandleTable<MPI_Message, ProbedMessage, HandleKind::message> messages;
    HandleTable<MPI_Errhandler, UserErrhandler, HandleKind::errhandler> errhandlers;
    Keyvals keyvals;
    std::vector<UserError> user_errors; ///< From MPI_ERR_LASTCODE + 1 on.
    int last_error_code = MPI_ERR_LASTCODE;
    std::map<std::vector<int>, MPI_Datatype> fortran_kinds;
    BufferedSends buffered{engine};
    int thread_level;
    std::thread::id main_thread = std::this_thread::get_id();

  private:
    uint32_t next_context_ = contexts::first_free;
    std::vector<Operations::Entry*> orphans_;
    size_t next_sweep_ = 0;
};

/// Null before MPI_Init and after MPI_Finalize.
extern Runtime* active_runtime;
/// The same, but null too where threads take turns, and in a classic job.
extern Runtime* plain_runtime;

} // namespace barempi::mpi
