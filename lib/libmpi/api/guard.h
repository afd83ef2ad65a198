// The API guard, which every call but the fast paths goes through. It takes the global lock if that
// is needed, tells the profiler, and gives errors to their handlers.
//
// MPI's functions have no argument for the instance. So the globals that lead to it are here, on
// the top floor, and nowhere else.
#pragma once

#include "libmpi/base/call_state.h"
#include "libmpi/instance/instance.h"

namespace barempi::mpi::api {

/// Null before MPI_Init or the first session. It outlasts them, since neighbours may still read
/// what it has sent.
extern Instance* created_instance;
/// The same, but null while it has no user.
extern Instance* active_instance;
/// The same, but also null where the fast paths are closed: with the global lock, with the
/// profiler, a Tool or --check, and in a classic job.
extern Instance* fast_path_instance;
/// Whether a call may have to take the lock, or be profiled. While it is false, there is only one
/// thread in the library.
extern bool has_slow_guard;

/// Gets the tool interface's events, and passes them on where the program may call MPI again.
class Tool : public MessageObserver {
  public:
    virtual void after_call() noexcept = 0;

  protected:
    ~Tool() = default;
};

/// For MPI_Init and MPI_Finalize, and for each session.
void begin_using_instance(int thread_level);
void end_using_instance();
/// Null takes it away. Call it within an ApiGuard.
void set_tool(Tool* tool);
UserErrors& user_errors();
/// Call it before the global lock becomes needed. The guard opens them again once it is not.
void close_fast_paths();

[[noreturn]] void fail_without_instance();

inline Instance& instance() {
    if (!active_instance) [[unlikely]] {
        fail_without_instance();
    }
    return *active_instance;
}

/// It lives as long as a call is in the library.
class ApiGuard {
  public:
    /// For more work on behalf of a call, which a profile does not count as another.
    static constexpr bool is_unprofiled = true;

    explicit ApiGuard(const char* function, bool unprofiled = false) {
        current_function = function;
        if (call_depth++ == 0 && has_slow_guard) [[unlikely]] {
            enter_slowly(unprofiled);
        }
    }
    ApiGuard(const ApiGuard&) = delete;
    ApiGuard& operator=(const ApiGuard&) = delete;
    ~ApiGuard() {
        if (--call_depth == 0 && has_slow_guard) [[unlikely]] {
            leave_slowly();
        }
    }

  private:
    static void enter_slowly(bool unprofiled);
    static void leave_slowly() noexcept;
};

/// The object whose error handler a call is under, and the one for when that handle is not valid.
struct ErrorOwner {
    ErrorOwner(MPI_Comm comm) : handle(comm) {}
    ErrorOwner(MPI_Win win) : handle(as_comm(win)) {}
    ErrorOwner(MPI_Session session) : handle(as_comm(session)) {}
    ErrorOwner(MPI_Errhandler errhandler) : handle(MPI_COMM_NULL), given(errhandler) {}
    ErrorOwner(MPI_File fh) : handle(as_comm(fh)), fallback(as_comm(MPI_FILE_NULL)) {}

    MPI_Comm handle;
    MPI_Comm fallback = nullptr;    ///< If null, the instance's default.
    MPI_Errhandler given = nullptr; ///< For a call that is to make the object.
};

/// A null pointer gives a handle that is not valid.
template <typename Handle> Handle handle_at(const Handle* pointer) {
    return pointer ? *pointer : nullptr;
}

/// Calls the error handler, and returns the code if that returns.
int raise_error(const char* function, ErrorOwner owner, const Error& error);

/// Runs the body of a call, and returns its error code.
template <typename Handle, typename Body>
[[gnu::always_inline]] inline int guarded(const char* function, Handle owner, Body body) {
    Error error;
    try {
        const ApiGuard guard(function);
        body();
        return MPI_SUCCESS;
    } catch (...) {
        error = current_error();
    }
    return raise_error(function, owner, error); // Outside the catch, since a handler may longjmp.
}

/// Runs `work`, whose errors are to go to the handler of `comm` and not to the call's.
template <typename Work> void blaming(MPI_Comm comm, Work work) {
    try {
        work();
    } catch (...) {
        Error error = current_error();
        error.blamed = comm;
        throw Error(error);
    }
}

} // namespace barempi::mpi::api
