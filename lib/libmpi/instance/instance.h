// The instance owns all that exists between MPI_Init and MPI_Finalize. Each part gets what it needs
// from here when it is made or called, and nothing on a lower floor knows of the instance.
#pragma once

#include "libmpi/comm/communicator.h"
#include "libmpi/comm/context_ids.h"
#include "libmpi/datatype/reduction.h"
#include "libmpi/instance/error_handlers.h"
#include "libmpi/launcher/classic.h"
#include "libmpi/launcher/client.h"
#include "libmpi/pt2pt/buffered_sends.h"
#include "libmpi/pt2pt/progress_thread.h"
#include "libmpi/pt2pt/request_table.h"
#include "libmpi/rma/exposed_memory.h"

#include <map>
#include <thread>

namespace barempi::mpi {

/// What MPI_Mprobe has taken out of the matching.
struct ProbedMessage {
    UnexpectedMessage* message;
    MPI_Comm comm;
};

class Instance final : ObjectNames {
  public:
    Instance(Transport::Port& port, const ProcessInfo& process, int level);

    /// The parts of MPI_Init and of MPI_Finalize that involve other processes.
    void start();
    void finish();

    const ProcessInfo& self() const { return engine.self(); }
    /// Gives a communicator, or that of a window or a file. Null if the handle is none of those.
    Communicator* find_any(MPI_Comm handle) const;
    /// Gives a new communicator its handle, and the error handler of its parent. Null gives
    /// MPI_COMM_NULL.
    MPI_Comm publish(std::shared_ptr<Communicator> communicator, const Communicator& made_from);
    /// Deletes its attributes, and takes its handle away.
    void withdraw(Communicator& communicator);
    /// Starts the thread unless it runs. It ends when the last of these pointers does.
    std::shared_ptr<ProgressThread> progress_thread();

    Profiler profiler;
    Engine engine;
    LauncherClient launcher{engine};
    rma::Dispatcher rma_dispatcher{engine};
    ClassicStream classic_stream{engine};
    BufferedSends buffered{engine};
    ContextIds context_ids{engine.self().id};

    std::shared_ptr<Communicator> comm_world;
    std::shared_ptr<Communicator> comm_self;
    MPI_Comm comm_parent = MPI_COMM_NULL;
    RequestTable requests{engine.pool};
    SharedHandles<MPI_Comm, Communicator, HandleKind::comm> communicators;
    SharedHandles<MPI_Datatype, Datatype, HandleKind::datatype> datatypes;
    SharedHandles<MPI_Group, const Group, HandleKind::group> groups;
    SharedHandles<MPI_Win, CommunicatorOwner, HandleKind::window> windows;
    SharedHandles<MPI_File, CommunicatorOwner, HandleKind::file> files;
    HandleTable<MPI_Op, UserOp, HandleKind::op> ops;
    HandleTable<MPI_Message, ProbedMessage, HandleKind::message> messages;
    Keyvals keyvals;
    std::map<std::vector<int>, MPI_Datatype> fortran_kinds;

    ErrorHandlers errhandlers;
    std::vector<UserError> user_errors; ///< Their codes go from MPI_ERR_LASTCODE + 1 on.
    int last_error_code = MPI_ERR_LASTCODE;

    int thread_level;
    std::thread::id main_thread = std::this_thread::get_id();

  private:
    void connect_to_parents();
    void finish_communication();
    void describe(MPI_Comm handle, formats::WaitReport& report) const noexcept override;

    std::weak_ptr<ProgressThread> progress_thread_;
};

} // namespace barempi::mpi
