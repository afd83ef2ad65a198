// Error handlers and codes.
#include "libmpi/api/arguments.h"

namespace barempi::mpi::api {
namespace {

UserError* find_user_error(int code) {
    const auto index = static_cast<size_t>(int64_t{code} - MPI_ERR_LASTCODE - 1);
    return active_instance && index < active_instance->user_errors.size()
               ? &active_instance->user_errors[index]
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
    const int code = instance().last_error_code + 1;
    instance().user_errors.push_back({error_class.value_or(code)});
    return instance().last_error_code = code;
}

/// Null for a predefined one. A handler lives on while a communicator has it, but its handle is no
/// longer the program's to use once that has freed it.
UserErrhandler* user_handler_of(MPI_Errhandler handle) {
    UserErrhandler* handler = instance().errhandlers.find(handle);
    if (handler && handler->program_references == 0) {
        fail(MPI_ERR_ARG, "the error handler has been freed");
    }
    return handler;
}

template <typename Handle>
void create_handler(void (*function)(Handle*, int*, ...), MPI_Errhandler* errhandler) {
    MPI_Errhandler& out = REQUIRED(errhandler);
    REQUIRED(function);
    out = instance().errhandlers.add(reinterpret_cast<MPI_Comm_errhandler_function*>(function),
                                     kind_of<Handle>);
}

MPI_Errhandler& handler_of(MPI_Comm comm) {
    return communicator_of(comm).errhandler;
}

MPI_Errhandler& handler_of(MPI_Win win) {
    return owner_of(win).communicator->errhandler;
}

MPI_Errhandler& handler_of(MPI_File fh) {
    return fh == MPI_FILE_NULL ? instance().errhandlers.of_null_file
                               : owner_of(fh).communicator->errhandler;
}

template <typename Handle> void set_handler(Handle owner, MPI_Errhandler errhandler) {
    MPI_Errhandler& handler = handler_of(owner);
    if (const auto* own = user_handler_of(errhandler); own && own->kind != kind_of<Handle>) {
        fail(MPI_ERR_ARG, "the error handler is for another kind of object");
    }
    instance().errhandlers.release(
        std::exchange(handler, instance().errhandlers.retain(errhandler)));
}

template <typename Handle> void get_handler(Handle owner, MPI_Errhandler* errhandler) {
    MPI_Errhandler& out = REQUIRED(errhandler);
    out = instance().errhandlers.retain(handler_of(owner));
    if (UserErrhandler* own = instance().errhandlers.find(out)) {
        own->program_references++;
    }
}

template <typename Handle> int call_handler(const char* name, Handle owner, int errorcode) {
    Error error{errorcode, {"the program has raised an error"}};
    const int code = guarded(name, owner, [&] {
        handler_of(owner);
        if (const UserError* own = find_user_error(errorcode); own && !own->text.empty()) {
            give_text(own->text, error.text.data(), error.text.size() - 1);
        }
    });
    if (code == MPI_SUCCESS) {
        raise_error(name, owner, error);
    }
    return code;
}

/// Also MPI_Errhandler_create.
void MPI_Comm_create_errhandler(MPI_Comm_errhandler_function* function,
                                MPI_Errhandler* errhandler) {
    create_handler(function, errhandler);
}

/// Also MPI_Errhandler_set.
void MPI_Comm_set_errhandler(MPI_Comm comm, MPI_Errhandler errhandler) {
    set_handler(comm, errhandler);
}

/// Also MPI_Errhandler_get.
void MPI_Comm_get_errhandler(MPI_Comm comm, MPI_Errhandler* errhandler) {
    get_handler(comm, errhandler);
}

int MPI_Comm_call_errhandler(MPI_Comm comm, int errorcode) {
    return call_handler(__func__, comm, errorcode);
}

void MPI_Win_create_errhandler(MPI_Win_errhandler_function* function, MPI_Errhandler* errhandler) {
    create_handler(function, errhandler);
}

void MPI_Win_set_errhandler(MPI_Win win, MPI_Errhandler errhandler) {
    set_handler(win, errhandler);
}

void MPI_Win_get_errhandler(MPI_Win win, MPI_Errhandler* errhandler) {
    get_handler(win, errhandler);
}

int MPI_Win_call_errhandler(MPI_Win win, int errorcode) {
    return call_handler(__func__, win, errorcode);
}

void MPI_File_create_errhandler(MPI_File_errhandler_function* function,
                                MPI_Errhandler* errhandler) {
    create_handler(function, errhandler);
}

void MPI_File_set_errhandler(MPI_File file, MPI_Errhandler errhandler) {
    set_handler(file, errhandler);
}

void MPI_File_get_errhandler(MPI_File file, MPI_Errhandler* errhandler) {
    get_handler(file, errhandler);
}

int MPI_File_call_errhandler(MPI_File file, int errorcode) {
    return call_handler(__func__, file, errorcode);
}

void MPI_Errhandler_free(MPI_Errhandler* errhandler) {
    if (auto* own = user_handler_of(REQUIRED(errhandler))) {
        own->program_references--;
    }
    instance().errhandlers.release(*errhandler);
    *errhandler = MPI_ERRHANDLER_NULL;
}

void MPI_Error_class(int errorcode, int* errorclass) {
    meaning_of(errorcode);
    const UserError* own = find_user_error(errorcode);
    REQUIRED(errorclass) = own ? own->error_class : errorcode;
}

void MPI_Error_string(int errorcode, char* string, int* resultlen) {
    REQUIRED(resultlen) = give_text(meaning_of(errorcode), string, MPI_MAX_ERROR_STRING - 1);
}

void MPI_Add_error_class(int* errorclass) {
    REQUIRED(errorclass) = add_error(std::nullopt);
}

void MPI_Add_error_code(int errorclass, int* errorcode) {
    meaning_of(errorclass);
    REQUIRED(errorcode) = add_error(errorclass);
}

void MPI_Add_error_string(int errorcode, const char* string) {
    UserError* own = find_user_error(errorcode);
    if (!own) {
        fail(MPI_ERR_ARG, "%d is not an error code that the program has added", errorcode);
    }
    own->text = &REQUIRED(string);
}

} // namespace
} // namespace barempi::mpi::api

#include "entry_points/errors.inc"
