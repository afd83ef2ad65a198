#include "libmpi/api/guard.h"

#include "libformats/checks.h"
#include "libmpi/api/message_checker.h"

#include <cstdio>

namespace barempi::mpi::api {

constinit Instance* created_instance = nullptr;
constinit Instance* active_instance = nullptr;
constinit Instance* fast_path_instance = nullptr;
constinit bool has_slow_guard = false;

namespace {

constinit std::atomic<Tool*> current_tool = nullptr; // The global lock orders its changes.

/// A handler, and the handle that it is to be called with.
std::pair<MPI_Errhandler, MPI_Comm> handler_for(const ErrorOwner& owner, MPI_Comm comm) {
    ErrorHandlers& handlers = user_errors().handlers;
    if (const UserErrhandler* own = handlers.find(owner.given)) {
        return {owner.given, own->kind == HandleKind::session ? as_comm(MPI_SESSION_NULL) : comm};
    }
    if (owner.given == MPI_ERRORS_RETURN) {
        return {owner.given, comm};
    }
    if (!active_instance || owner.given == MPI_ERRORS_ARE_FATAL ||
        owner.given == MPI_ERRORS_ABORT) {
        return {MPI_ERRORS_ARE_FATAL, comm};
    }
    if (!active_instance->find_any(comm)) {
        comm = owner.fallback ? owner.fallback : active_instance->default_error_owner;
    }
    return {comm == as_comm(MPI_FILE_NULL) ? handlers.of_null_file
                                           : active_instance->find_any(comm)->errhandler,
            comm};
}

} // namespace

void begin_using_instance(int thread_level) {
    if (!created_instance) {
        const Attachment& attachment = Attachment::get();
        attachment.begin_mpi();
        attachment.block().state.phase = formats::Phase::initialized;
        created_instance = new Instance(attachment, attachment.info(), user_errors().handlers);
        created_instance->engine.receiver.observer = current_tool;
        if (std::getenv(formats::check_variable)) {
            checker = new MessageChecker(*created_instance);
        }
    }
    active_instance = created_instance;
    close_fast_paths();
    active_instance->add_user(thread_level);
}

void end_using_instance() {
    if (instance().remove_user()) {
        active_instance = fast_path_instance = nullptr;
    }
}

void set_tool(Tool* tool) {
    current_tool = tool;
    if (created_instance) {
        created_instance->engine.receiver.observer = tool;
        close_fast_paths();
    }
}

UserErrors& user_errors() {
    static UserErrors& all = *new UserErrors; // A program's own destructors may still use them.
    return all;
}

/// Other threads may be reading these, so they are written only while there are none.
void close_fast_paths() {
    if (!has_slow_guard) {
        has_slow_guard = true;
        fast_path_instance = nullptr;
    }
}

void fail_without_instance() {
    fail(MPI_ERR_OTHER,
         created_instance ? "it was called after MPI_Finalize" : "it was called before MPI_Init");
}

[[gnu::noinline]] void ApiGuard::enter_slowly(bool unprofiled) {
    if (GlobalLock& lock = created_instance->engine.progress.lock; lock.is_needed()) {
        lock.enter();
    }
    if (Profiler& profiler = created_instance->profiler; profiler.is_on() && !unprofiled) {
        profiler.begin_call(current_function);
    }
}

[[gnu::noinline]] void ApiGuard::leave_slowly() noexcept {
    GlobalLock& lock = created_instance->engine.progress.lock;
    Tool* tool = current_tool;
    if (Profiler& profiler = created_instance->profiler; profiler.is_on()) {
        profiler.end_call();
    } else if (!lock.is_needed() && !tool && !checker) {
        has_slow_guard = false;
        fast_path_instance = created_instance->self().is_classic ? nullptr : active_instance;
    }
    lock.leave();
    if (tool) {
        tool->after_call();
    }
}

int raise_error(const char* function, ErrorOwner owner, const Error& error) {
    MPI_Comm comm = error.blamed ? error.blamed : owner.handle;
    MPI_Errhandler handler = MPI_ERRORS_ARE_FATAL;
    UserErrhandler user{};
    {
        const ApiGuard guard(function, ApiGuard::is_unprofiled);
        std::tie(handler, comm) = handler_for(owner, comm);
        const UserErrhandler* own = user_errors().handlers.find(handler);
        user = own ? *own : user;
    }
    if (user.function) {
        int code = user.abi->their_error(error.code);
        comm = user.abi->for_callback(user.kind, comm);
        user.function(&comm, &code); // A Fortran handler reads the low half of the handle.
        return code == MPI_SUCCESS ? code : error.code; // It may have dealt with the error.
    }
    if (handler != MPI_ERRORS_RETURN) {
        std::array<char, 320> reason{};
        std::snprintf(reason.data(), reason.size(), "%s: %s", function, error.text.data());
        abort_job(error.code, reason.data());
    }
    return error.code;
}

} // namespace barempi::mpi::api
