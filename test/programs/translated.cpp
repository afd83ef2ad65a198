// What another MPI's ABI has in another form than ours, beyond handles and plain arguments. These
// cases hold under every ABI, and are built with each MPI's own header.
#include "check.h"

#include <array>
#include <new>

namespace {

int class_of(int code) {
    MPI_Error_class(code, &code);
    return code;
}

template <typename Get, typename Handle> int attribute(Get get, Handle owner, int key) {
    int* value = nullptr;
    int flag = 0;
    get(owner, key, &value, &flag);
    CHECK(flag);
    return *value;
}

MPI_Comm raised_on;
int raised;

void note_error(MPI_Comm* comm, int* code, ...) {
    raised_on = *comm;
    raised = *code;
}

} // namespace

CASE(predefined_attributes_have_named_values) {
    CHECK(attribute(MPI_Comm_get_attr, world, MPI_IO) == MPI_ANY_SOURCE);
    CHECK(attribute(MPI_Comm_get_attr, world, MPI_HOST) == MPI_PROC_NULL);
    CHECK(attribute(MPI_Comm_get_attr, world, MPI_LASTUSEDCODE) == MPI_ERR_LASTCODE);
    int added = 0;
    MPI_Add_error_class(&added);
    CHECK(added > MPI_ERR_LASTCODE && class_of(added) == added);
    CHECK(attribute(MPI_Comm_get_attr, world, MPI_LASTUSEDCODE) == added);
    MPI_Win win;
    MPI_Win_create_dynamic(MPI_INFO_NULL, world, &win);
    CHECK(attribute(MPI_Win_get_attr, win, MPI_WIN_CREATE_FLAVOR) == MPI_WIN_FLAVOR_DYNAMIC);
    CHECK(attribute(MPI_Win_get_attr, win, MPI_WIN_MODEL) == MPI_WIN_UNIFIED);
    MPI_Win_free(&win);
}

CASE(a_handler_gets_the_programs_handle_and_code) {
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(note_error, &handler);
    MPI_Comm copy;
    MPI_Comm_dup(world, &copy);
    for (MPI_Comm comm : {world, copy}) {
        MPI_Comm_set_errhandler(comm, handler);
        for (const int code : {MPI_ERR_IN_STATUS, MPI_ERR_WIN, 90}) {
            MPI_Comm_call_errhandler(comm, code);
            CHECK(raised_on == comm && raised == code);
        }
    }
}

CASE(what_is_special_only_in_another_abi_is_wrong) {
    MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
    for (int value = -5; value < 0; value++) {
        CHECK(MPI_Send(&size, 1, MPI_INT, value, 0, world) ==
              (value == MPI_PROC_NULL ? MPI_SUCCESS : MPI_ERR_RANK));
        CHECK(MPI_Recv(nullptr, 0, MPI_INT, MPI_PROC_NULL, value, world, MPI_STATUS_IGNORE) ==
              (value == MPI_ANY_TAG ? MPI_SUCCESS : MPI_ERR_TAG));
    }
    MPI_File file;
    CHECK(MPI_File_open(world, "file", MPI_MODE_CREATE | MPI_MODE_RDWR | 1 << 20, MPI_INFO_NULL,
                        &file) == MPI_ERR_AMODE);
}

CASE(an_ignored_handle_may_be_anything) {
    MPI_Datatype garbage;
    std::memset(&garbage, 0x10, sizeof(MPI_Datatype));
    std::vector<int> ranks(size, rank);
    MPI_Allgather(MPI_IN_PLACE, 0, garbage, ranks.data(), 1, MPI_INT, world);
    CHECK(ranks == pattern(0, size));
}

CASE(a_special_address_is_the_programs_own) {
    MPI_Aint address = 0;
    MPI_Get_address(MPI_IN_PLACE, &address);
    CHECK(address == reinterpret_cast<MPI_Aint>(MPI_IN_PLACE));
}

CASE(a_status_keeps_its_error_and_holds_a_large_count) {
    MPI_Status status;
    status.MPI_ERROR = 12'345;
    MPI_Recv(nullptr, 0, MPI_INT, MPI_PROC_NULL, 0, world, &status);
    MPI_Status_set_cancelled(&status, 1);
    MPI_Status_set_elements_x(&status, MPI_BYTE, 5'000'000'000);
    std::array<MPI_Fint, 8> in_fortran{};
    MPI_Status_c2f(&status, in_fortran.data());
    MPI_Status back;
    MPI_Status_f2c(in_fortran.data(), &back);
    MPI_Count count = 0;
    int cancelled = 0;
    MPI_Get_elements_x(&back, MPI_BYTE, &count);
    MPI_Test_cancelled(&back, &cancelled);
    CHECK(back.MPI_SOURCE == MPI_PROC_NULL && back.MPI_TAG == MPI_ANY_TAG);
    CHECK(back.MPI_ERROR == 12'345 && count == 5'000'000'000 && cancelled);
}

CASE(a_generalized_request_fills_the_programs_status) {
    MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
    auto query = [](void*, MPI_Status* status) {
        status->MPI_SOURCE = MPI_PROC_NULL;
        status->MPI_TAG = 7;
        MPI_Status_set_elements(status, MPI_INT, 3);
        return MPI_ERR_SPAWN;
    };
    MPI_Request request;
    MPI_Grequest_start(
        query, [](void*) { return 0; }, [](void*, int) { return 0; }, nullptr, &request);
    MPI_Grequest_complete(request);
    MPI_Status status;
    CHECK(MPI_Waitall(1, &request, &status) == MPI_ERR_IN_STATUS);
    int count = 0;
    MPI_Get_count(&status, MPI_INT, &count);
    CHECK(status.MPI_SOURCE == MPI_PROC_NULL && status.MPI_TAG == 7 && count == 3);
    CHECK(status.MPI_ERROR == MPI_ERR_SPAWN && request == MPI_REQUEST_NULL);
}

/// In our ABI, 19 is MPI_DISTRIBUTE_DFLT_DARG.
CASE(a_darray_gives_its_arguments_back) {
    const std::array sizes{57, 4};
    const std::array ways{MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_BLOCK};
    const std::array lengths{19, MPI_DISTRIBUTE_DFLT_DARG};
    const std::array grid{2, 2};
    MPI_Datatype type;
    MPI_Type_create_darray(4, 0, 2, sizes.data(), ways.data(), lengths.data(), grid.data(),
                           MPI_ORDER_FORTRAN, MPI_CHAR, &type);
    int bytes = 0;
    MPI_Type_size(type, &bytes);
    CHECK(bytes == (lengths[0] == lengths[1] ? 29 : 38) * 2);
    std::vector<int> integers(12);
    MPI_Datatype old;
    MPI_Type_get_contents(type, 12, 0, 1, integers.data(), nullptr, &old);
    CHECK(old == MPI_CHAR);
    CHECK(integers == std::vector<int>({4, 0, 2, 57, 4, ways[0], ways[1], lengths[0], lengths[1], 2,
                                        2, MPI_ORDER_FORTRAN}));
}

CASE(a_string_stays_within_the_programs_limit) {
    MPI_Comm_set_name(world, std::string(500, 'n').c_str());
    std::string name(MPI_MAX_OBJECT_NAME + 1, '!');
    int length = 0;
    MPI_Comm_get_name(world, name.data(), &length);
    CHECK(length == MPI_MAX_OBJECT_NAME - 1 && name == std::string(length, 'n') + '\0' + '!');
}

CASE(a_buffered_send_needs_only_the_programs_overhead) {
    std::vector<char> buffer(sizeof(int) + MPI_BSEND_OVERHEAD);
    MPI_Buffer_attach(buffer.data(), static_cast<int>(buffer.size()));
    MPI_Bsend(&size, 1, MPI_INT, rank, 0, world);
    int got = 0;
    MPI_Recv(&got, 1, MPI_INT, rank, 0, world, MPI_STATUS_IGNORE);
    CHECK(got == size);
    void* address = nullptr;
    MPI_Buffer_detach(&address, &got);
}

CASE(an_exception_from_a_callback_becomes_an_error) {
    MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
    MPI_Op op;
    MPI_Op_create([](void*, void*, int*, MPI_Datatype*) { throw std::bad_alloc(); }, 1, &op);
    int total = 0;
    CHECK(MPI_Reduce_local(&size, &total, 1, MPI_INT, op) == MPI_ERR_NO_MEM);
}

CASE(the_tool_interface_has_its_own_codes) {
    int level = 0;
    CHECK(MPI_T_cvar_get_num(&level) == MPI_T_ERR_NOT_INITIALIZED);
    MPI_T_init_thread(MPI_THREAD_SERIALIZED, &level);
    MPI_T_pvar_session session;
    MPI_T_pvar_session_create(&session);
    CHECK(level == MPI_THREAD_SERIALIZED);
    CHECK(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES) == MPI_SUCCESS);
}

int main(int argc, char** argv) {
    return run_case(argc, argv);
}
