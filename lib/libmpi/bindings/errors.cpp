// Error handlers, and the way from a failed call to them.
#include "libmpi/bindings/binding.h"

#include <cstdio>

namespace barempi::mpi {
namespace {

bool is_predefined(MPI_Errhandler handler) {
    return handler == MPI_ERRORS_ARE_FATAL || handler == MPI_ERRORS_ABORT ||
           handler == MPI_ERRORS_RETURN;
}

/// A handler lives until the program and every communicator have let go of it.
void count_references(MPI_Errhandler handler, int change) {
    if (is_predefined(handler)) {
        return;
    }
    auto* entry = runtime().errhandlers.find(handler);
    if (!entry) {
        fail(MPI_ERR_ARG, "the error handler is not one");
    }
    entry->references += change;
    if (entry->references == 0) {
        runtime().errhandlers.remove(*entry);
    }
}

const char* meaning_of(int code) {
    const char* meaning = describe_error(code);
    if (!meaning) {
        fail(MPI_ERR_ARG, "%d is not an error code", code);
    }
    return meaning;
}

} // namespace

Error current_error() {
    try {
        throw;
    } catch (const Error& error) {
        return error;
    } catch (const std::bad_alloc&) {
        return {MPI_ERR_NO_MEM, {"there is not enough memory"}};
    }
}

int raise_error(const char* function, MPI_Comm comm, const Error& error) {
    MPI_Errhandler handler = MPI_ERRORS_ARE_FATAL;
    if (active_runtime) {
        comm = comm == MPI_COMM_SELF ? comm : MPI_COMM_WORLD;
        handler = communicator_of(comm).errhandler;
    }
    if (handler == MPI_ERRORS_ARE_FATAL || handler == MPI_ERRORS_ABORT) {
        std::array<char, 320> reason{};
        // From the 1 on, PMPI_Send is the name that the program knows.
        std::snprintf(reason.data(), reason.size(), "%s: %s", function + 1, error.text.data());
        abort_job(error.code, reason.data());
    }
    if (handler != MPI_ERRORS_RETURN) {
        int code = error.code;
        active_runtime->errhandlers.find(handler)->function(&comm, &code);
    }
    return error.code;
}

void fail_for_truncation(const Request& receive, int code) {
    fail(code,
         "the message from rank %d with tag %d has %zu bytes, but the buffer has room for %zu",
         receive.envelope.source, receive.envelope.tag, receive.message_size, receive.capacity);
}

} // namespace barempi::mpi

using namespace barempi::mpi;

BAREMPI_DEFINE(int, Comm_create_errhandler,
               (MPI_Comm_errhandler_function * function, MPI_Errhandler* errhandler)) {
    return guarded(__func__, MPI_COMM_WORLD, [&] {
        MPI_Errhandler& out = required(errhandler, "errhandler");
        required(function, "the function");
        auto& entry = runtime().errhandlers.add();
        entry.function = function;
        entry.references = 1;
        out = entry.handle();
    });
}

BAREMPI_DEFINE(int, Comm_set_errhandler, (MPI_Comm comm, MPI_Errhandler errhandler)) {
    return guarded(__func__, comm, [&] {
        Communicator& communicator = communicator_of(comm);
        count_references(errhandler, 1);
        count_references(std::exchange(communicator.errhandler, errhandler), -1);
    });
}

BAREMPI_DEFINE(int, Comm_get_errhandler, (MPI_Comm comm, MPI_Errhandler* errhandler)) {
    return guarded(__func__, comm, [&] {
        count_references(required(errhandler, "errhandler") = communicator_of(comm).errhandler, 1);
    });
}

BAREMPI_DEFINE(int, Comm_call_errhandler, (MPI_Comm comm, int errorcode)) {
    const int code = guarded(__func__, comm, [&] { communicator_of(comm); });
    if (code == MPI_SUCCESS) {
        raise_error(__func__, comm, {errorcode, {"the program has raised an error"}});
    }
    return code;
}

BAREMPI_DEFINE(int, Errhandler_free, (MPI_Errhandler * errhandler)) {
    return guarded(__func__, MPI_COMM_WORLD, [&] {
        count_references(required(errhandler, "errhandler"), -1);
        *errhandler = MPI_ERRHANDLER_NULL;
    });
}

BAREMPI_DEFINE(int, Error_class, (int errorcode, int* errorclass)) {
    return guarded(__func__, MPI_COMM_WORLD, [&] {
        meaning_of(errorcode);
        required(errorclass, "errorclass") = errorcode;
    });
}

BAREMPI_DEFINE(int, Error_string, (int errorcode, char* string, int* resultlen)) {
    return guarded(__func__, MPI_COMM_WORLD, [&] {
        required(resultlen, "resultlen") = std::snprintf(
            &required(string, "string"), MPI_MAX_ERROR_STRING, "%s", meaning_of(errorcode));
    });
}
