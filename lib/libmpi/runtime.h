// All that exists between MPI_Init and MPI_Finalize.
#pragma once

#include "libmpi/attendant.h"
#include "libmpi/buffered_sends.h"
#include "libmpi/communicator.h"
#include "libmpi/datatypes/reduction.h"
#include "libmpi/operation.h"

#include <map>
#include <thread>

namespace barempi::mpi {

struct UserErrhandler {
    MPI_Comm_errhandler_function* function; ///< Or its like for the `kind`.
    HandleKind kind;
    unsigned references;
    unsigned program_references; ///< The rest are those of communicators, windows and files.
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

/// A window or a file. It has a communicator of its own, which holds its name, its attributes and
/// its error handler, and has its handle.
struct Companion {
    std::shared_ptr<Communicator> communicator;
};

/// No two kinds of object have the same handle, so theirs can stand where a communicator's does.
inline MPI_Comm as_comm(const void* handle) {
    return reinterpret_cast<MPI_Comm>(address_of(handle));
}

struct Runtime {
    explicit Runtime(int level);

    /// Says, during a call, whether there is a thread of the library's own.
    void set_threaded(bool has_attendant);
    /// A communicator, or that of a window or a file. Null if the handle is none of those.
    Communicator* find_any(MPI_Comm handle) const;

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

    std::unique_ptr<Recorder> recording = Recorder::for_this_job();
    Engine engine{recording != nullptr};
    Turns turns{[this] { engine.transport().rouse(); }};
    std::weak_ptr<Attendant> attendant;
    std::shared_ptr<Communicator> world;
    std::shared_ptr<Communicator> self;
    MPI_Comm parent = MPI_COMM_NULL;
    Operations operations;
    SharedHandles<MPI_Comm, Communicator, HandleKind::comm> communicators;
    SharedHandles<MPI_Datatype, Datatype, HandleKind::datatype> datatypes;
    SharedHandles<MPI_Group, const Group, HandleKind::group> groups;
    SharedHandles<MPI_Win, Companion, HandleKind::window> windows;
    SharedHandles<MPI_File, Companion, HandleKind::file> files;
    MPI_Errhandler file_errhandler = MPI_ERRORS_RETURN; ///< That of MPI_FILE_NULL.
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
    std::pmr::vector<Operations::Entry*> orphans_{&bookkeeping()};
    size_t next_sweep_ = 0;
};

/// Null before MPI_Init and after MPI_Finalize.
extern Runtime* active_runtime;
/// The same, but null too where threads take turns, in a classic job, and with a Recorder.
extern Runtime* plain_runtime;
/// A call may have to take its turn, or be recorded. While this is false there is only one thread.
extern bool has_formalities;

} // namespace barempi::mpi
