// Error handlers and codes, and the way from a failed call to its handler.
#include "libmpi/bindings/binding.h"

#include <cstdio>

namespace barempi::mpi {
namespace {

UserError* find_user_error(int code) {
    const auto index = static_cast<size_t>(int64_t{code} - MPI_ERR_LASTCODE - 1);
    return active_runtime && index < active_runtime->user_errors.size()
               ? &active_runtime->user_errors[index]
               : nullptr;
}

std::string_view meaning_of(int code) {
    if (const UserError* error = find_user_error(code)) {
        return error->text;
    }
    const char* meaning = describe_error(code == MPI_ERR_LASTCODE ? MPI_ERR_UNKNOWN : code);
    if (!meaning) {
        fail(MPI_ERR_ARG, "%d is not an error code", code);
    }
    return meaning;
}

/// Without a class, the new code is a class itself.
int add_error(std::optional<int> error_class) {
    const int code = ++runtime().last_error_code;
    runtime().user_errors.push_back({error_class.value_or(code)});
    return code;
}

int create_handler(const char* name, MPI_Comm_errhandler_function* function,
                   MPI_Errhandler* errhandler) {
    return guarded(name, [&] {
        MPI_Errhandler& out = REQUIRED(errhandler);
        REQUIRED(function);
        auto& entry = runtime().errhandlers.add();
        entry.function = function;
        entry.references = 1;
        out = entry.handle();
    });
}

int set_handler(const char* name, MPI_Comm comm, MPI_Errhandler errhandler) {
    return guarded(name, comm, [&] {
        Communicator& communicator = communicator_of(comm);
        runtime().count_references(errhandler, 1);
        runtime().count_references(std::exchange(communicator.errhandler, errhandler), -1);
    });
}

int get_handler(const char* name, MPI_Comm comm, MPI_Errhandler* errhandler) {
    return guarded(name, comm, [&] {
        runtime().count_references(REQUIRED(errhandler) = communicator_of(comm).errhandler, 1);
    });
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
    MPI_Comm_errhandler_function* callback = nullptr;
    if (const Visit visit(function); active_runtime) {
        if (comm != MPI_COMM_SELF && !active_runtime->communicators.find(comm)) {
            comm = MPI_COMM_WORLD;
        }
        handler = communicator_of(comm).errhandler;
        const auto* entry = active_runtime->errhandlers.find(handler);
        callback = entry ? entry->function : nullptr;
    }
    if (callback) {
        int code = error.code;
        callback(&comm, &code); // Fortran's reads the low half of the handle.
    } else if (handler != MPI_ERRORS_RETURN) {
        std::array<char, 320> reason{};
        // From the 1 on, PMPI_Send is the name that the program knows.
        std::snprintf(reason.data(), reason.size(), "%s: %s", function + 1, error.text.data());
        abort_job(error.code, reason.data());
    }
    return error.code;
}

} // namespace barempi::mpi

using namespace barempi::mpi;

#define BAREMPI_HANDLER_CALLS(create, set, get)                                                    \
    BAREMPI_DEFINE(int, create, (MPI_Comm_errhandler_function * function, MPI_Errhandler * out)) { \
        return create_handler(__func__, function, out);                                            \
    }                                                                                              \
    BAREMPI_DEFINE(int, set, (MPI_Comm comm, MPI_Errhandler errhandler)) {                         \
        return set_handler(__func__, comm, errhandler);                                            \
    }                                                                                              \
    BAREMPI_DEFINE(int, get, (MPI_Comm comm, MPI_Errhandler * errhandler)) {                       \
        return get_handler(__func__, comm, errhandler);                                            \
    }
BAREMPI_HANDLER_CALLS(Comm_create_errhandler, Comm_set_errhandler, Comm_get_errhandler)
BAREMPI_HANDLER_CALLS(Errhandler_create, Errhandler_set, Errhandler_get)

BAREMPI_DEFINE(int, Comm_call_errhandler, (MPI_Comm comm, int errorcode)) {
    Error error{errorcode, {"the program has raised an error"}};
    const int code = guarded(__func__, comm, [&] {
        communicator_of(comm);
        if (const UserError* own = find_user_error(errorcode); own && !own->text.empty()) {
            give_text(own->text, error.text.data(), error.text.size() - 1);
        }
    });
    if (code == MPI_SUCCESS) {
        raise_error(__func__, comm, error);
    }
    return code;
}

BAREMPI_DEFINE(int, Errhandler_free, (MPI_Errhandler * errhandler)) {
    return guarded(__func__, [&] {
        runtime().count_references(REQUIRED(errhandler), -1);
        *errhandler = MPI_ERRHANDLER_NULL;
    });
}

BAREMPI_DEFINE(int, Error_class, (int errorcode, int* errorclass)) {
    return guarded(__func__, [&] {
        meaning_of(errorcode);
        const UserError* own = find_user_error(errorcode);
        REQUIRED(errorclass) = own ? own->error_class : errorcode;
    });
}

BAREMPI_DEFINE(int, Error_string, (int errorcode, char* string, int* resultlen)) {
    return guarded(__func__, [&] {
        REQUIRED(resultlen) = give_text(meaning_of(errorcode), string, MPI_MAX_ERROR_STRING - 1);
    });
}

BAREMPI_DEFINE(int, Add_error_class, (int* errorclass)) {
    return guarded(__func__, [&] { REQUIRED(errorclass) = add_error(std::nullopt); });
}

BAREMPI_DEFINE(int, Add_error_code, (int errorclass, int* errorcode)) {
    return guarded(__func__, [&] {
        meaning_of(errorclass);
        REQUIRED(errorcode) = add_error(errorclass);
    });
}

BAREMPI_DEFINE(int, Add_error_string, (int errorcode, const char* string)) {
    return guarded(__func__, [&] {
        UserError* own = find_user_error(errorcode);
        if (!own) {
            fail(MPI_ERR_ARG, "%d is not an error code that the program has added", errorcode);
        }
        own->text = &REQUIRED(string);
    });
}
