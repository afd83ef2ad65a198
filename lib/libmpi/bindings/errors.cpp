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
    const int code = runtime().last_error_code + 1;
    runtime().user_errors.push_back({error_class.value_or(code)});
    return runtime().last_error_code = code;
}

/// Null for a predefined one. A handler lives on while a communicator has it, but its handle is no
/// longer the program's to use once that has freed it.
UserErrhandler* user_handler_of(MPI_Errhandler handle) {
    UserErrhandler* handler = runtime().errhandlers.find(handle);
    if (handler && handler->program_references == 0) {
        fail(MPI_ERR_ARG, "the error handler has been freed");
    }
    return handler;
}

template <typename Handle>
int create_handler(const char* name, void (*function)(Handle*, int*, ...),
                   MPI_Errhandler* errhandler) {
    return guarded(name, [&] {
        MPI_Errhandler& out = REQUIRED(errhandler);
        REQUIRED(function);
        auto& entry = runtime().errhandlers.add();
        entry.function = reinterpret_cast<MPI_Comm_errhandler_function*>(function);
        entry.kind = kind_of<Handle>;
        entry.references = entry.program_references = 1;
        out = entry.handle();
    });
}

MPI_Errhandler& handler_of(MPI_Comm comm) {
    return communicator_of(comm).errhandler;
}

MPI_Errhandler& handler_of(MPI_Win win) {
    return companion_of(win).communicator->errhandler;
}

MPI_Errhandler& handler_of(MPI_File fh) {
    return fh == MPI_FILE_NULL ? runtime().file_errhandler
                               : companion_of(fh).communicator->errhandler;
}

template <typename Handle>
int set_handler(const char* name, Handle owner, MPI_Errhandler errhandler) {
    return guarded(name, as_comm(owner), [&] {
        MPI_Errhandler& handler = handler_of(owner);
        if (const auto* own = user_handler_of(errhandler); own && own->kind != kind_of<Handle>) {
            fail(MPI_ERR_ARG, "the error handler is for another kind of object");
        }
        runtime().count_references(errhandler, 1);
        runtime().count_references(std::exchange(handler, errhandler), -1);
    });
}

template <typename Handle>
int get_handler(const char* name, Handle owner, MPI_Errhandler* errhandler) {
    return guarded(name, as_comm(owner), [&] {
        runtime().count_references(REQUIRED(errhandler) = handler_of(owner), 1);
        if (auto* own = runtime().errhandlers.find(*errhandler)) {
            own->program_references++;
        }
    });
}

template <typename Handle> int call_handler(const char* name, Handle owner, int errorcode) {
    Error error{errorcode, {"the program has raised an error"}};
    const int code = guarded(name, as_comm(owner), [&] {
        handler_of(owner);
        if (const UserError* own = find_user_error(errorcode); own && !own->text.empty()) {
            give_text(own->text, error.text.data(), error.text.size() - 1);
        }
    });
    if (code == MPI_SUCCESS) {
        raise_error(name, as_comm(owner), error);
    }
    return code;
}

} // namespace

int raise_error(const char* function, MPI_Comm comm, const Error& error) {
    MPI_Errhandler handler = MPI_ERRORS_ARE_FATAL;
    MPI_Comm_errhandler_function* callback = nullptr;
    if (const Visit visit(function, Visit::is_aside); active_runtime) {
        if (comm == as_comm(MPI_FILE_NULL)) {
            handler = active_runtime->file_errhandler;
        } else {
            comm = active_runtime->find_any(comm) ? comm : MPI_COMM_WORLD;
            handler = active_runtime->find_any(comm)->errhandler;
        }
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

// NOLINTBEGIN(bugprone-macro-parentheses): `Handle` is a type.
#define BAREMPI_HANDLER_CALLS(Handle, create, set, get)                                            \
    BAREMPI_DEFINE(int, create, (Handle##_errhandler_function * function, MPI_Errhandler * out)) { \
        return create_handler(__func__, function, out);                                            \
    }                                                                                              \
    BAREMPI_DEFINE(int, set, (Handle owner, MPI_Errhandler errhandler)) {                          \
        return set_handler(__func__, owner, errhandler);                                           \
    }                                                                                              \
    BAREMPI_DEFINE(int, get, (Handle owner, MPI_Errhandler * errhandler)) {                        \
        return get_handler(__func__, owner, errhandler);                                           \
    }
#define BAREMPI_HANDLERS_OF(kind)                                                                  \
    BAREMPI_HANDLER_CALLS(MPI_##kind, kind##_create_errhandler, kind##_set_errhandler,             \
                          kind##_get_errhandler)                                                   \
    BAREMPI_DEFINE(int, kind##_call_errhandler, (MPI_##kind owner, int errorcode)) {               \
        return call_handler(__func__, owner, errorcode);                                           \
    }
// NOLINTEND(bugprone-macro-parentheses)
BAREMPI_HANDLERS_OF(Comm)
BAREMPI_HANDLERS_OF(Win)
BAREMPI_HANDLERS_OF(File)
BAREMPI_HANDLER_CALLS(MPI_Comm, Errhandler_create, Errhandler_set, Errhandler_get)

BAREMPI_DEFINE(int, Errhandler_free, (MPI_Errhandler * errhandler)) {
    return guarded(__func__, [&] {
        if (auto* own = user_handler_of(REQUIRED(errhandler))) {
            own->program_references--;
        }
        runtime().count_references(*errhandler, -1);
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
