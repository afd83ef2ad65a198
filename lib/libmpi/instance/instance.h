// The instance owns all that exists while MPI is in use: MPI_Init and each session are its *users*.
// Each part gets what it needs from here when it is made or called, and nothing on a lower floor
// knows of the instance.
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

/// A group as the program has it.
struct PublishedGroup : Group {
    MPI_Session session = MPI_SESSION_NULL; ///< That which it derives from.
};

struct Session : CommunicatorOwner {
    int thread_level;
};

class Instance final : ObjectNames {
  public:
    Instance(Transport::Port& port, const ProcessInfo& process, ErrorHandlers& handlers);

    /// The first of these involves other processes.
    void add_user(int level);
    /// So does the last of these, for which it returns true. Another user may still come later.
    bool remove_user();
    bool has_one_user() const { return users_ == 1; }

    const ProcessInfo& self() const { return engine.self(); }
    /// Gives a communicator, or that of a window, file or session. Null if the handle is none of
    /// those.
    Communicator* find_any(MPI_Comm handle) const;
    /// Gives a new communicator its handle, and the error handler of its parent. Null gives
    /// MPI_COMM_NULL.
    MPI_Comm publish(std::shared_ptr<Communicator> communicator, const Communicator& made_from);
    MPI_Comm publish(std::shared_ptr<Communicator> communicator, MPI_Errhandler errhandler,
                     MPI_Session session);
    /// Deletes its attributes, and takes its handle away.
    void withdraw(Communicator& communicator);
    /// The buffer of the communicator, or else of its session, or else of the process.
    BufferedSends& buffer_for(MPI_Comm comm);
    /// Waits for the messages in the buffer of a communicator or a session, and takes it away.
    MutableBytes detach_buffer(const void* owner);
    /// Starts the thread unless it runs. It ends when the last of these pointers does.
    std::shared_ptr<ProgressThread> progress_thread();

    Profiler profiler;
    Engine engine;
    LauncherClient launcher{engine};
    rma::Dispatcher rma_dispatcher{engine};
    ClassicStream classic_stream{engine};
    BufferedSends buffered{engine};
    std::map<const void*, BufferedSends> own_buffers; ///< By communicator or session.
    ContextIds context_ids{engine.self().id};

    std::shared_ptr<Communicator> comm_world;
    std::shared_ptr<Communicator> comm_self;
    MPI_Comm comm_parent = MPI_COMM_NULL;
    RequestTable requests{engine.pool};
    SharedHandles<MPI_Comm, Communicator, HandleKind::comm> communicators;
    SharedHandles<MPI_Datatype, Datatype, HandleKind::datatype> datatypes;
    SharedHandles<MPI_Group, const PublishedGroup, HandleKind::group> groups;
    SharedHandles<MPI_Win, CommunicatorOwner, HandleKind::window> windows;
    SharedHandles<MPI_File, CommunicatorOwner, HandleKind::file> files;
    SharedHandles<MPI_Session, Session, HandleKind::session> sessions;
    HandleTable<MPI_Op, UserOp, HandleKind::op> ops;
    HandleTable<MPI_Message, ProbedMessage, HandleKind::message> messages;
    Keyvals keyvals;
    std::map<std::vector<int>, MPI_Datatype> fortran_kinds;

    ErrorHandlers& errhandlers;
    /// Whose handler gets an error that concerns no object. The standard has changed that to
    /// MPI_COMM_SELF, which it becomes once the program has given that one a handler.
    MPI_Comm default_error_owner = MPI_COMM_WORLD;

    std::optional<int> thread_level; ///< That of MPI_Init.
    std::thread::id main_thread = std::this_thread::get_id();

  private:
    void connect_to_parents();
    void finish();
    void finish_communication();
    void describe(MPI_Comm handle, formats::WaitReport& report) const noexcept override;

    std::weak_ptr<ProgressThread> progress_thread_;
    unsigned users_ = 0;
    bool has_started_ = false;
    bool has_threads_ = false;
};

} // namespace barempi::mpi
