#include "libmpi/api/guard.h"

#include <cstdio>

namespace barempi::mpi::api {

constinit Instance* created_instance = nullptr;
constinit Instance* active_instance = nullptr;
constinit Instance* fast_path_instance = nullptr;
constinit bool has_slow_guard = false;

void begin_instance(int thread_level) {
    if (created_instance) {
        fail(MPI_ERR_OTHER, "MPI has been initialized already");
    }
    const Attachment& attachment = Attachment::get();
    attachment.begin_mpi();
    attachment.block().state.phase = formats::Phase::initialized;
    active_instance = created_instance = new Instance(attachment, attachment.info(), thread_level);
    close_fast_paths();
    active_instance->start();
}

void end_instance() {
    instance().finish();
    active_instance = fast_path_instance = nullptr;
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
    if (Profiler& profiler = created_instance->profiler; profiler.is_on()) {
        profiler.end_call();
    } else if (!lock.is_needed()) {
        has_slow_guard = false;
        fast_path_instance = created_instance->self().is_classic ? nullptr : active_instance;
    }
    lock.leave();
}

int raise_error(const char* function, ErrorOwner owner, const Error& error) {
    MPI_Comm comm = error.blamed ? error.blamed : owner.handle;
    MPI_Errhandler handler = MPI_ERRORS_ARE_FATAL;
    UserErrhandler user{};
    if (const ApiGuard guard(function, ApiGuard::is_unprofiled); active_instance) {
        comm = active_instance->find_any(comm) ? comm : owner.fallback;
        handler = comm == as_comm(MPI_FILE_NULL) ? active_instance->errhandlers.of_null_file
                                                 : active_instance->find_any(comm)->errhandler;
        const UserErrhandler* own = active_instance->errhandlers.find(handler);
        user = own ? *own : user;
    }
    if (user.function) {
        int code = user.abi->their_error(error.code);
        comm = user.abi->for_callback(user.kind, comm);
        user.function(&comm, &code); // A Fortran handler reads the low half of the handle.
    } else if (handler != MPI_ERRORS_RETURN) {
        std::array<char, 320> reason{};
        std::snprintf(reason.data(), reason.size(), "%s: %s", function, error.text.data());
        abort_job(error.code, reason.data());
    }
    return error.code;
}

} // namespace barempi::mpi::api
