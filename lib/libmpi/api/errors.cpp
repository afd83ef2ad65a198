// Error handlers and codes. They can be made before MPI_Init too.
#include "libmpi/api/arguments.h"

namespace barempi::mpi::api {
namespace {

UserError* find_user_error(int code) {
    const auto found = user_errors().by_code.find(code);
    return found != user_errors().by_code.end() ? &found->second : nullptr;
}

UserError& user_error_of(int code) {
    UserError* own = find_user_error(code);
    if (!own) {
        fail(MPI_ERR_ARG, "%d is not an error code that the program has added", code);
    }
    return *own;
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
    const int code = user_errors().last_code + 1;
    user_errors().by_code[code] = {error_class.value_or(code)};
    if (UserError* own_class = error_class ? find_user_error(*error_class) : nullptr) {
        own_class->code_count++;
    }
    return user_errors().last_code = code;
}

void remove_error(int code, bool is_class) {
    const UserError& own = user_error_of(code);
    if ((own.error_class == code) != is_class) {
        fail(MPI_ERR_ARG, "%d is an error %s", code, is_class ? "code, not a class" : "class");
    }
    if (!own.text.empty() || own.code_count > 0) {
        fail(MPI_ERR_ARG, "%d still has %s", code, own.text.empty() ? "error codes" : "a string");
    }
    if (UserError* own_class = is_class ? nullptr : find_user_error(own.error_class)) {
        own_class->code_count--;
    }
    user_errors().by_code.erase(code);
}

/// Null for a predefined one. A handler lives on while a communicator has it, but its handle is no
/// longer the program's to use once that has freed it.
UserErrhandler* user_handler_of(MPI_Errhandler handle) {
    UserErrhandler* handler = user_errors().handlers.find(handle);
    if (handler && handler->program_references == 0) {
        fail(MPI_ERR_ARG, "the error handler has been freed");
    }
    return handler;
}

template <typename Handle>
void create_handler(void (*function)(Handle*, int*, ...), MPI_Errhandler* errhandler) {
    MPI_Errhandler& out = REQUIRED(errhandler);
    REQUIRED(function);
    out = user_errors().handlers.add(reinterpret_cast<MPI_Comm_errhandler_function*>(function),
                                     kind_of<Handle>);
}

MPI_Errhandler& handler_of(MPI_Comm comm) {
    return communicator_of(comm).errhandler;
}

MPI_Errhandler& handler_of(MPI_Win win) {
    return owner_of(win).communicator->errhandler;
}

MPI_Errhandler& handler_of(MPI_Session session) {
    return owner_of(session).communicator->errhandler;
}

MPI_Errhandler& handler_of(MPI_File fh) {
    return fh == MPI_FILE_NULL ? user_errors().handlers.of_null_file
                               : owner_of(fh).communicator->errhandler;
}

template <typename Handle> void set_handler(Handle owner, MPI_Errhandler errhandler) {
    MPI_Errhandler& handler = handler_of(owner);
    check_errhandler(errhandler, kind_of<Handle>);
    user_errors().handlers.release(
        std::exchange(handler, user_errors().handlers.retain(errhandler)));
}

template <typename Handle> void get_handler(Handle owner, MPI_Errhandler* errhandler) {
    MPI_Errhandler& out = REQUIRED(errhandler);
    out = user_errors().handlers.retain(handler_of(owner));
    if (UserErrhandler* own = user_errors().handlers.find(out)) {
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

} // namespace

void check_errhandler(MPI_Errhandler errhandler, HandleKind kind) {
    if (const auto* own = user_handler_of(errhandler); own && own->kind != kind) {
        fail(MPI_ERR_ARG, "the error handler is for another kind of object");
    }
    user_errors().handlers.release(user_errors().handlers.retain(errhandler));
}

namespace {

/// Also MPI_Errhandler_create.
void MPI_Comm_create_errhandler(MPI_Comm_errhandler_function* function,
                                MPI_Errhandler* errhandler) {
    create_handler(function, errhandler);
}

/// Also MPI_Errhandler_set.
void MPI_Comm_set_errhandler(MPI_Comm comm, MPI_Errhandler errhandler) {
    set_handler(comm, errhandler);
    if (comm == MPI_COMM_SELF) {
        instance().default_error_owner = comm;
    }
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

void MPI_Session_create_errhandler(MPI_Session_errhandler_function* function,
                                   MPI_Errhandler* errhandler) {
    create_handler(function, errhandler);
}

void MPI_Session_set_errhandler(MPI_Session session, MPI_Errhandler errhandler) {
    set_handler(session, errhandler);
}

void MPI_Session_get_errhandler(MPI_Session session, MPI_Errhandler* errhandler) {
    get_handler(session, errhandler);
}

int MPI_Session_call_errhandler(MPI_Session session, int errorcode) {
    return call_handler(__func__, session, errorcode);
}

void MPI_Errhandler_free(MPI_Errhandler* errhandler) {
    if (auto* own = user_handler_of(REQUIRED(errhandler))) {
        own->program_references--;
    }
    user_errors().handlers.release(*errhandler);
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
    user_error_of(errorcode).text = &REQUIRED(string);
}

void MPI_Remove_error_class(int errorclass) {
    remove_error(errorclass, true);
}

void MPI_Remove_error_code(int errorcode) {
    remove_error(errorcode, false);
}

void MPI_Remove_error_string(int errorcode) {
    user_error_of(errorcode).text.clear();
}

} // namespace
} // namespace barempi::mpi::api

#include "entry_points/errors.inc"
