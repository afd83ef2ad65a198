// The tool interface. The library has no variables, so no index, name or handle of one is valid.
// These calls work before MPI_Init too, and never go to an error handler.
#include "libmpi/bindings/binding.h"

#include <set>

namespace barempi::mpi {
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

} // namespace
} // namespace barempi::mpi

using namespace barempi::mpi;

BAREMPI_DEFINE(int, T_init_thread, (int required, int* provided)) {
    if (!provided) {
        return MPI_T_ERR_INVALID;
    }
    const std::lock_guard holding(tools().lock);
    *provided = std::clamp(required, MPI_THREAD_SINGLE, MPI_THREAD_MULTIPLE);
    tools().users++;
    return MPI_SUCCESS;
}

BAREMPI_DEFINE(int, T_finalize, (void)) {
    return if_initialized([] {
        if (--tools().users == 0) {
            tools().sessions.clear();
        }
        return MPI_SUCCESS;
    });
}

BAREMPI_DEFINE(int, T_pvar_session_create, (MPI_T_pvar_session * session)) {
    return if_initialized([&] {
        if (!session) {
            return MPI_T_ERR_INVALID;
        }
        *session = reinterpret_cast<MPI_T_pvar_session>(++tools().sessions_made);
        tools().sessions.insert(*session);
        return MPI_SUCCESS;
    });
}

BAREMPI_DEFINE(int, T_pvar_session_free, (MPI_T_pvar_session * session)) {
    return if_initialized([&] {
        if (!session || tools().sessions.erase(*session) == 0) {
            return MPI_T_ERR_INVALID_SESSION;
        }
        *session = MPI_T_PVAR_SESSION_NULL;
        return MPI_SUCCESS;
    });
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define BAREMPI_ANSWER(name, parameters, answer)                                                   \
    BAREMPI_DEFINE(int, T_##name, parameters) {                                                    \
        return answer;                                                                             \
    }
// NOLINTEND(bugprone-macro-parentheses)
#define NO_INDEX refuse(MPI_T_ERR_INVALID_INDEX)
#define NO_NAME refuse(MPI_T_ERR_INVALID_NAME)
#define NO_HANDLE refuse(MPI_T_ERR_INVALID_HANDLE)
#define NONE_IN_SESSION in_session(session, MPI_T_ERR_INVALID_HANDLE)

// clang-format off
BAREMPI_ANSWER(enum_get_info, (MPI_T_enum, int*, char*, int*), NO_HANDLE)
BAREMPI_ANSWER(enum_get_item, (MPI_T_enum, int, int*, char*, int*), NO_HANDLE)

BAREMPI_ANSWER(cvar_get_num, (int* count), give_zero(count))
BAREMPI_ANSWER(cvar_get_info, (int, char*, int*, int*, MPI_Datatype*, MPI_T_enum*, char*, int*, int*, int*), NO_INDEX)
BAREMPI_ANSWER(cvar_get_index, (const char*, int*), NO_NAME)
BAREMPI_ANSWER(cvar_handle_alloc, (int, void*, MPI_T_cvar_handle*, int*), NO_INDEX)
BAREMPI_ANSWER(cvar_handle_free, (MPI_T_cvar_handle*), NO_HANDLE)
BAREMPI_ANSWER(cvar_read, (MPI_T_cvar_handle, void*), NO_HANDLE)
BAREMPI_ANSWER(cvar_write, (MPI_T_cvar_handle, const void*), NO_HANDLE)

BAREMPI_ANSWER(pvar_get_num, (int* count), give_zero(count))
BAREMPI_ANSWER(pvar_get_info, (int, char*, int*, int*, int*, MPI_Datatype*, MPI_T_enum*, char*, int*, int*, int*, int*, int*), NO_INDEX)
BAREMPI_ANSWER(pvar_get_index, (const char*, int, int*), NO_NAME)
BAREMPI_ANSWER(pvar_handle_alloc, (MPI_T_pvar_session session, int, void*, MPI_T_pvar_handle*, int*), in_session(session, MPI_T_ERR_INVALID_INDEX))
BAREMPI_ANSWER(pvar_handle_free, (MPI_T_pvar_session session, MPI_T_pvar_handle*), NONE_IN_SESSION)
BAREMPI_ANSWER(pvar_start, (MPI_T_pvar_session session, MPI_T_pvar_handle handle), for_all_handles(session, handle))
BAREMPI_ANSWER(pvar_stop, (MPI_T_pvar_session session, MPI_T_pvar_handle handle), for_all_handles(session, handle))
BAREMPI_ANSWER(pvar_reset, (MPI_T_pvar_session session, MPI_T_pvar_handle handle), for_all_handles(session, handle))
BAREMPI_ANSWER(pvar_read, (MPI_T_pvar_session session, MPI_T_pvar_handle, void*), NONE_IN_SESSION)
BAREMPI_ANSWER(pvar_write, (MPI_T_pvar_session session, MPI_T_pvar_handle, const void*), NONE_IN_SESSION)
BAREMPI_ANSWER(pvar_readreset, (MPI_T_pvar_session session, MPI_T_pvar_handle, void*), NONE_IN_SESSION)

BAREMPI_ANSWER(category_get_num, (int* count), give_zero(count))
BAREMPI_ANSWER(category_changed, (int* stamp), give_zero(stamp))
BAREMPI_ANSWER(category_get_info, (int, char*, int*, char*, int*, int*, int*, int*), NO_INDEX)
BAREMPI_ANSWER(category_get_index, (const char*, int*), NO_NAME)
BAREMPI_ANSWER(category_get_cvars, (int, int, int*), NO_INDEX)
BAREMPI_ANSWER(category_get_pvars, (int, int, int*), NO_INDEX)
BAREMPI_ANSWER(category_get_categories, (int, int, int*), NO_INDEX)
// clang-format on
