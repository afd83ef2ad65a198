// The error handlers and the error codes that a program has made. They may exist before the
// instance does.
#pragma once

#include "libmpi/base/caller_abi.h"
#include "libmpi/base/error.h"

#include <map>
#include <string>

namespace barempi::mpi {

struct UserErrhandler {
    MPI_Comm_errhandler_function* function; ///< For other kinds of object, it is cast to this type.
    HandleKind kind;
    const CallerAbi* abi;
    unsigned references;
    unsigned program_references; ///< The rest are those of the objects that have it.
};

/// A handler lives until the program, and every object that has it, have let go of it.
class ErrorHandlers {
  public:
    MPI_Errhandler add(MPI_Comm_errhandler_function* function, HandleKind kind) {
        auto& entry = table_.add();
        static_cast<UserErrhandler&>(entry) = {function, kind, caller_abi, 1, 1};
        return entry.handle();
    }

    /// Returns null for a predefined handler.
    UserErrhandler* find(MPI_Errhandler handle) const { return table_.find(handle); }
    /// These two throw for a handle that is no handler.
    MPI_Errhandler retain(MPI_Errhandler handle) {
        count_references(handle, 1);
        return handle;
    }
    void release(MPI_Errhandler handle) { count_references(handle, -1); }

    MPI_Errhandler of_null_file = MPI_ERRORS_RETURN;

  private:
    void count_references(MPI_Errhandler handle, int change) {
        if (handle == MPI_ERRORS_ARE_FATAL || handle == MPI_ERRORS_ABORT ||
            handle == MPI_ERRORS_RETURN) {
            return;
        }
        auto* entry = table_.find(handle);
        if (!entry) {
            fail(MPI_ERR_ARG, "the error handler is not one, or has been freed");
        }
        entry->references += change;
        if (entry->references == 0) {
            table_.remove(*entry);
        }
    }

    HandleTable<MPI_Errhandler, UserErrhandler, HandleKind::errhandler> table_;
};

struct UserError {
    int error_class; ///< A class has its own number here.
    std::string text{};
    unsigned code_count = 0; ///< Of a class.
};

struct UserErrors {
    ErrorHandlers handlers;
    std::map<int, UserError> by_code;
    int last_code = MPI_ERR_LASTCODE;
};

} // namespace barempi::mpi
