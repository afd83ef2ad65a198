// The tool interface. The library has no variables, so no index, name or handle of one is valid.
// These calls work before MPI_Init too, and never go to an error handler.
#include "libmpi/api/arguments.h"

#include <set>

namespace barempi::mpi::api {
namespace {

struct Tools {
    std::mutex lock;
    unsigned users = 0;
    std::set<MPI_T_pvar_session> sessions;
    uintptr_t sessions_made = 0;
};

Tools& tools() {
    static Tools& all = *new Tools; // A program's own destructors may still use it.
    return all;
}

template <typename Work> int if_initialized(Work work) {
    const std::lock_guard holding(tools().lock);
    return tools().users == 0 ? MPI_T_ERR_NOT_INITIALIZED : work();
}

int refuse(int code) {
    return if_initialized([&] { return code; });
}

int give_zero(int* number) {
    return if_initialized([&] { return number ? (*number = 0, MPI_SUCCESS) : MPI_T_ERR_INVALID; });
}

int in_session(MPI_T_pvar_session session, int code) {
    return if_initialized(
        [&] { return tools().sessions.contains(session) ? code : MPI_T_ERR_INVALID_SESSION; });
}

int for_all_handles(MPI_T_pvar_session session, MPI_T_pvar_handle handle) {
    return in_session(session,
                      handle == MPI_T_PVAR_ALL_HANDLES ? MPI_SUCCESS : MPI_T_ERR_INVALID_HANDLE);
}

int MPI_T_init_thread(int required, int* provided) {
    if (!provided) {
        return MPI_T_ERR_INVALID;
    }
    const std::lock_guard holding(tools().lock);
    *provided = std::clamp(required, MPI_THREAD_SINGLE, MPI_THREAD_MULTIPLE);
    tools().users++;
    return MPI_SUCCESS;
}

int MPI_T_finalize() {
    return if_initialized([] {
        if (--tools().users == 0) {
            tools().sessions.clear();
        }
        return MPI_SUCCESS;
    });
}

int MPI_T_pvar_session_create(MPI_T_pvar_session* session) {
    return if_initialized([&] {
        if (!session) {
            return MPI_T_ERR_INVALID;
        }
        *session = reinterpret_cast<MPI_T_pvar_session>(++tools().sessions_made);
        tools().sessions.insert(*session);
        return MPI_SUCCESS;
    });
}

int MPI_T_pvar_session_free(MPI_T_pvar_session* session) {
    return if_initialized([&] {
        if (!session || tools().sessions.erase(*session) == 0) {
            return MPI_T_ERR_INVALID_SESSION;
        }
        *session = MPI_T_PVAR_SESSION_NULL;
        return MPI_SUCCESS;
    });
}

int MPI_T_enum_get_info(MPI_T_enum, int*, char*, int*) {
    return refuse(MPI_T_ERR_INVALID_HANDLE);
}

int MPI_T_enum_get_item(MPI_T_enum, int, int*, char*, int*) {
    return refuse(MPI_T_ERR_INVALID_HANDLE);
}

int MPI_T_cvar_get_num(int* count) {
    return give_zero(count);
}

int MPI_T_cvar_get_info(int, char*, int*, int*, MPI_Datatype*, MPI_T_enum*, char*, int*, int*,
                        int*) {
    return refuse(MPI_T_ERR_INVALID_INDEX);
}

int MPI_T_cvar_get_index(const char*, int*) {
    return refuse(MPI_T_ERR_INVALID_NAME);
}

int MPI_T_cvar_handle_alloc(int, void*, MPI_T_cvar_handle*, int*) {
    return refuse(MPI_T_ERR_INVALID_INDEX);
}

int MPI_T_cvar_handle_free(MPI_T_cvar_handle*) {
    return refuse(MPI_T_ERR_INVALID_HANDLE);
}

int MPI_T_cvar_read(MPI_T_cvar_handle, void*) {
    return refuse(MPI_T_ERR_INVALID_HANDLE);
}

int MPI_T_cvar_write(MPI_T_cvar_handle, const void*) {
    return refuse(MPI_T_ERR_INVALID_HANDLE);
}

int MPI_T_pvar_get_num(int* count) {
    return give_zero(count);
}

int MPI_T_pvar_get_info(int, char*, int*, int*, int*, MPI_Datatype*, MPI_T_enum*, char*, int*, int*,
                        int*, int*, int*) {
    return refuse(MPI_T_ERR_INVALID_INDEX);
}

int MPI_T_pvar_get_index(const char*, int, int*) {
    return refuse(MPI_T_ERR_INVALID_NAME);
}

int MPI_T_pvar_handle_alloc(MPI_T_pvar_session session, int, void*, MPI_T_pvar_handle*, int*) {
    return in_session(session, MPI_T_ERR_INVALID_INDEX);
}

int MPI_T_pvar_handle_free(MPI_T_pvar_session session, MPI_T_pvar_handle*) {
    return in_session(session, MPI_T_ERR_INVALID_HANDLE);
}

int MPI_T_pvar_start(MPI_T_pvar_session session, MPI_T_pvar_handle handle) {
    return for_all_handles(session, handle);
}

int MPI_T_pvar_stop(MPI_T_pvar_session session, MPI_T_pvar_handle handle) {
    return for_all_handles(session, handle);
}

int MPI_T_pvar_reset(MPI_T_pvar_session session, MPI_T_pvar_handle handle) {
    return for_all_handles(session, handle);
}

int MPI_T_pvar_read(MPI_T_pvar_session session, MPI_T_pvar_handle, void*) {
    return in_session(session, MPI_T_ERR_INVALID_HANDLE);
}

int MPI_T_pvar_write(MPI_T_pvar_session session, MPI_T_pvar_handle, const void*) {
    return in_session(session, MPI_T_ERR_INVALID_HANDLE);
}

int MPI_T_pvar_readreset(MPI_T_pvar_session session, MPI_T_pvar_handle, void*) {
    return in_session(session, MPI_T_ERR_INVALID_HANDLE);
}

int MPI_T_category_get_num(int* count) {
    return give_zero(count);
}

int MPI_T_category_changed(int* stamp) {
    return give_zero(stamp);
}

int MPI_T_category_get_info(int, char*, int*, char*, int*, int*, int*, int*) {
    return refuse(MPI_T_ERR_INVALID_INDEX);
}

int MPI_T_category_get_index(const char*, int*) {
    return refuse(MPI_T_ERR_INVALID_NAME);
}

int MPI_T_category_get_cvars(int, int, int*) {
    return refuse(MPI_T_ERR_INVALID_INDEX);
}

int MPI_T_category_get_pvars(int, int, int*) {
    return refuse(MPI_T_ERR_INVALID_INDEX);
}

int MPI_T_category_get_categories(int, int, int*) {
    return refuse(MPI_T_ERR_INVALID_INDEX);
}

} // namespace
} // namespace barempi::mpi::api

#include "entry_points/tools.inc"
