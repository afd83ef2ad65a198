// The smaller additions of MPI 4.1 and 5.0.
#include "check.h"

namespace {

std::string hint_in(MPI_Info info, const char* key) {
    char value[MPI_MAX_INFO_VAL] = "";
    int found = 0;
    MPI_Info_get(info, key, MPI_MAX_INFO_VAL - 1, value, &found);
    return value;
}

int size_of_split(MPI_Comm comm, int type, const char* key, const char* value) {
    MPI_Info info = MPI_INFO_NULL;
    MPI_Info_create(&info);
    MPI_Info_set(info, key, value);
    MPI_Comm part = MPI_COMM_NULL;
    MPI_Comm_split_type(comm, type, 0, info, &part);
    int count = 0;
    if (part != MPI_COMM_NULL) {
        MPI_Comm_size(part, &count);
        CHECK(type != MPI_COMM_TYPE_HW_UNGUIDED || !hint_in(info, "mpi_hw_resource_type").empty());
        MPI_Comm_free(&part);
    }
    MPI_Info_free(&info);
    return count;
}

struct SessionWorld {
    SessionWorld() {
        MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
        MPI_Group group = MPI_GROUP_NULL;
        MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
        MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm);
    }

    MPI_Session session = MPI_SESSION_NULL;
    MPI_Comm comm = MPI_COMM_NULL;
};

} // namespace

CASE(requests_can_be_looked_at_without_ending_them) {
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    int in[2] = {};
    MPI_Request requests[3] = {MPI_REQUEST_NULL};
    MPI_Irecv(&in[0], 1, MPI_INT, 0, 1, MPI_COMM_SELF, &requests[1]);
    MPI_Irecv(&in[1], 0, MPI_INT, 0, 2, MPI_COMM_SELF, &requests[2]);
    MPI_Status statuses[3];
    int flag = 1;
    int count = 1;
    int indices[3];
    CHECK(MPI_Request_get_status_any(3, requests, indices, &flag, statuses) == MPI_SUCCESS &&
          !flag);
    MPI_Ssend(&size, 1, MPI_INT, 0, 1, MPI_COMM_SELF);
    MPI_Request_get_status_any(3, requests, indices, &flag, statuses);
    CHECK(flag && indices[0] == 1 && statuses[0].MPI_TAG == 1);
    MPI_Request_get_status_some(3, requests, &count, indices, statuses);
    CHECK(count == 1 && indices[0] == 1);
    CHECK(MPI_Request_get_status_all(3, requests, &flag, statuses) == MPI_SUCCESS && !flag);
    MPI_Ssend(&size, 1, MPI_INT, 0, 2, MPI_COMM_SELF);
    CHECK(MPI_Request_get_status_all(3, requests, &flag, statuses) == MPI_ERR_IN_STATUS && flag);
    CHECK(statuses[1].MPI_ERROR == MPI_SUCCESS && statuses[2].MPI_ERROR == MPI_ERR_TRUNCATE);
    CHECK(MPI_Wait(&requests[1], statuses) == MPI_SUCCESS && statuses[0].MPI_TAG == 1 &&
          in[0] == size);
    CHECK(MPI_Wait(&requests[2], statuses) == MPI_ERR_TRUNCATE);
}

static void forgive(MPI_Comm* /*comm*/, int* code, ...) {
    *code = MPI_SUCCESS;
}

CASE(a_failed_constructor_gives_the_null_handle_and_a_handler_may_forgive) {
    const int too_many = size + 1;
    const int periods = 0;
    MPI_Comm grid = world;
    MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
    CHECK(MPI_Cart_create(world, 1, &too_many, &periods, 0, &grid) != MPI_SUCCESS &&
          grid == MPI_COMM_NULL);
    MPI_Errhandler forgiving;
    MPI_Comm_create_errhandler(forgive, &forgiving);
    MPI_Comm_set_errhandler(world, forgiving);
    CHECK(MPI_Send(nullptr, 0, MPI_INT, size, 0, world) == MPI_SUCCESS);
}

CASE(overlapping_buffers_are_errors_only_with_check) {
    const int expected = std::getenv("BAREMPI_CHECK") ? MPI_ERR_BUFFER : MPI_SUCCESS;
    std::vector<int> all(2 * static_cast<size_t>(size), rank);
    MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
    CHECK(MPI_Allgather(&all[rank], 1, MPI_INT, all.data(), 1, MPI_INT, world) == expected);
    CHECK(MPI_Reduce_local(all.data(), all.data(), 2, MPI_INT, MPI_MAX) == expected);
    int sum = 1;
    int code = MPI_Reduce(&sum, rank == 0 ? &sum : nullptr, 1, MPI_INT, MPI_SUM, 0, world);
    CHECK(code == (rank == 0 ? expected : MPI_SUCCESS));
    if (code != MPI_SUCCESS) { // The others are still waiting.
        code = MPI_Reduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, 0, world);
    }
    CHECK(code == MPI_SUCCESS && sum == (rank == 0 ? size : 1));
    MPI_Datatype every_other;
    MPI_Type_vector(size, 1, 2, MPI_INT, &every_other);
    MPI_Type_commit(&every_other);
    CHECK(MPI_Allreduce(all.data(), &all[1], 1, every_other, MPI_MAX, world) == MPI_SUCCESS);
}

CASE(null_handles_have_names) {
    char name[MPI_MAX_OBJECT_NAME];
    int length = 0;
    MPI_Comm_get_name(MPI_COMM_NULL, name, &length);
    CHECK(std::string(name, length) == "MPI_COMM_NULL");
    MPI_Type_get_name(MPI_DATATYPE_NULL, name, &length);
    CHECK(std::string(name, length) == "MPI_DATATYPE_NULL");
    MPI_Win_get_name(MPI_WIN_NULL, name, &length);
    CHECK(std::string(name, length) == "MPI_WIN_NULL");
}

CASE(a_statuss_fields_have_functions) {
    MPI_Status status{};
    MPI_Status_set_source(&status, 1);
    MPI_Status_set_tag(&status, 2);
    MPI_Status_set_error(&status, 3);
    CHECK(status.MPI_SOURCE == 1 && status.MPI_TAG == 2 && status.MPI_ERROR == 3);
    int fields[3];
    MPI_Status_get_source(&status, &fields[0]);
    MPI_Status_get_tag(&status, &fields[1]);
    MPI_Status_get_error(&status, &fields[2]);
    CHECK(fields[0] == 1 && fields[1] == 2 && fields[2] == 3);
}

CASE(a_buffered_send_takes_the_nearest_buffer) {
    auto [session, comm] = SessionWorld();
    const std::vector<int> out = pattern(rank, 30'000);
    std::vector<int> in(out.size());
    auto send = [&, to = comm] { return MPI_Bsend(out.data(), 30'000, MPI_INT, rank, 0, to); };
    auto receive = [&, from = comm] {
        MPI_Recv(in.data(), 30'000, MPI_INT, rank, 0, from, MPI_STATUS_IGNORE);
    };
    auto is_complete = [](MPI_Request& request) {
        int flag = 0;
        return MPI_Test(&request, &flag, MPI_STATUS_IGNORE) == MPI_SUCCESS && flag != 0;
    };
    char tiny[1];
    void* address = nullptr;
    int bytes = -1;
    MPI_Count large_bytes = -1;
    MPI_Request flushes[3];

    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    CHECK(send() == MPI_SUCCESS);
    MPI_Buffer_iflush(&flushes[0]);
    MPI_Session_attach_buffer(session, tiny, 1);
    CHECK(send() == MPI_ERR_BUFFER);
    MPI_Session_detach_buffer_c(session, &address, &large_bytes);
    CHECK(address == tiny && large_bytes == 1);
    MPI_Session_attach_buffer_c(session, MPI_BUFFER_AUTOMATIC, 0);
    CHECK(send() == MPI_SUCCESS);
    MPI_Session_iflush_buffer(session, &flushes[1]);
    MPI_Comm_attach_buffer_c(comm, tiny, 1);
    CHECK(send() == MPI_ERR_BUFFER && MPI_Comm_attach_buffer(comm, tiny, 1) == MPI_ERR_BUFFER);
    MPI_Comm_detach_buffer(comm, &address, &bytes);
    CHECK(address == tiny && bytes == 1);
    MPI_Comm_attach_buffer(comm, MPI_BUFFER_AUTOMATIC, 0);
    CHECK(send() == MPI_SUCCESS);
    MPI_Comm_iflush_buffer(comm, &flushes[2]);
    CHECK(send() == MPI_SUCCESS);
    for (MPI_Request& flush : flushes) {
        CHECK(!is_complete(flush));
        receive();
        MPI_Wait(&flush, MPI_STATUS_IGNORE);
    }
    MPI_Request last = MPI_REQUEST_NULL;
    in.back() = 0;
    MPI_Irecv(in.data(), 30'000, MPI_INT, rank, 0, comm, &last);
    CHECK(MPI_Comm_flush_buffer(comm) == MPI_SUCCESS && is_complete(last) && in == out);
    CHECK(MPI_Session_flush_buffer(session) == MPI_SUCCESS && MPI_Buffer_flush() == MPI_SUCCESS);
    MPI_Comm_detach_buffer_c(comm, &address, &large_bytes);
    CHECK(address == MPI_BUFFER_AUTOMATIC && large_bytes == 0);
    MPI_Session_detach_buffer(session, &address, &bytes);
    CHECK(address == MPI_BUFFER_AUTOMATIC && bytes == 0);
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
}

CASE(an_error_without_an_object_goes_to_the_world_until_self_has_a_handler) {
    static MPI_Comm blamed;
    struct Handler {
        static void call(MPI_Comm* comm, int* /*error*/, ...) { blamed = *comm; }
    };
    MPI_Errhandler own = MPI_ERRHANDLER_NULL;
    MPI_Comm_create_errhandler(Handler::call, &own);
    int bytes = 0;
    for (MPI_Comm comm : {world, MPI_COMM_SELF}) {
        MPI_Comm_set_errhandler(comm, own);
        CHECK(MPI_Type_size(MPI_DATATYPE_NULL, &bytes) == MPI_ERR_TYPE && blamed == comm);
        CHECK(MPI_Barrier(MPI_COMM_NULL) == MPI_ERR_COMM && blamed == comm);
    }
    CHECK(MPI_Comm_size(world, nullptr) == MPI_ERR_ARG && blamed == world);
}

CASE(error_codes_are_removed_from_the_inside_out) {
    MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
    int own_class = 0;
    int code = 0;
    MPI_Add_error_class(&own_class);
    MPI_Add_error_code(own_class, &code);
    MPI_Add_error_string(code, "mine");
    CHECK(MPI_Remove_error_class(own_class) == MPI_ERR_ARG &&
          MPI_Remove_error_code(code) == MPI_ERR_ARG);
    CHECK(MPI_Remove_error_string(code) == MPI_SUCCESS &&
          MPI_Remove_error_class(code) == MPI_ERR_ARG);
    CHECK(MPI_Remove_error_code(code) == MPI_SUCCESS &&
          MPI_Remove_error_class(own_class) == MPI_SUCCESS);
    CHECK(MPI_Error_class(code, &own_class) == MPI_ERR_ARG &&
          MPI_Remove_error_code(MPI_ERR_TAG) == MPI_ERR_ARG);
}

CASE(a_communicator_splits_by_hardware) {
    const char* key = "mpi_hw_resource_type";
    const int on_node = size_of_split(world, MPI_COMM_TYPE_SHARED, "any", "thing");
    CHECK(size_of_split(world, MPI_COMM_TYPE_HW_GUIDED, key, "mpi_shared_memory") == on_node);
    CHECK(size_of_split(world, MPI_COMM_TYPE_RESOURCE_GUIDED, key, "hwloc://Machine") == on_node);
    CHECK(size_of_split(world, MPI_COMM_TYPE_HW_GUIDED, key, "teapot") == 0);
    MPI_Info hardware = MPI_INFO_NULL;
    MPI_Get_hw_resource_info(&hardware);
    const int on_core = size_of_split(world, MPI_COMM_TYPE_HW_GUIDED, key, "barempi://core");
    CHECK(hint_in(hardware, "barempi://core") == (on_core > 0 ? "true" : "false") &&
          on_core <= on_node);
    const int smaller = on_node < size ? on_node : on_core < size ? on_core : 0;
    CHECK(size_of_split(world, MPI_COMM_TYPE_HW_UNGUIDED, "any", "thing") == smaller);
    auto [session, comm] = SessionWorld();
    CHECK(size_of_split(comm, MPI_COMM_TYPE_RESOURCE_GUIDED, "mpi_pset_name", "mpi://WORLD") ==
          size);
    CHECK(size_of_split(comm, MPI_COMM_TYPE_RESOURCE_GUIDED, "mpi_pset_name", "mpi://SELF") == 1);
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
}

CASE(the_library_describes_itself) {
    MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
    int major = 0;
    int minor = 1;
    CHECK(MPI_Get_version(&major, &minor) == MPI_SUCCESS && major == 5 && minor == 0);
    CHECK(MPI_Abi_get_version(&major, &minor) == MPI_SUCCESS && major == 1 && minor == 0);
    MPI_Info info = MPI_INFO_NULL;
    CHECK(MPI_Abi_get_info(&info) == MPI_SUCCESS && hint_in(info, "mpi_count_size") == "8");
    MPI_Abi_get_fortran_info(&info);
    CHECK(hint_in(info, "mpi_double_precision_size") == "8" &&
          hint_in(info, "mpi_real16_supported") == "true");
    CHECK(MPI_Abi_set_fortran_info(info) == MPI_ERR_ABI);
    long truth = -1;
    long falsehood = -1;
    MPI_Abi_get_fortran_booleans(8, &truth, &falsehood, &major);
    CHECK(truth == 1 && falsehood == 0 && major == 1);
    CHECK(MPI_Abi_set_fortran_booleans(8, &truth, &falsehood) == MPI_ERR_ABI);
    std::string words[] = {"program", "one", "two"};
    char* argv[] = {words[0].data(), words[1].data(), words[2].data()};
    MPI_Info_create_env(3, argv, &info);
    CHECK(hint_in(info, "argv") == "one two" && hint_in(info, "maxprocs") == std::to_string(size));
    MPI_Comm_get_info(world, &info);
    CHECK(hint_in(info, "mpi_memory_alloc_kinds") == "mpi,system");
    MPI_Datatype pair = MPI_INT;
    CHECK(MPI_Type_get_value_index(MPI_DOUBLE, MPI_INT, &pair) == MPI_SUCCESS &&
          pair == MPI_DOUBLE_INT);
    CHECK(MPI_Type_get_value_index(MPI_INT, MPI_FLOAT, &pair) == MPI_SUCCESS &&
          pair == MPI_DATATYPE_NULL);
}

/// The integer of a predefined handle is its value.
#define CONVERTS(kind, handle, value)                                                              \
    CHECK(MPI_##kind##_toint(handle) == (value) && MPI_##kind##_fromint(value) == (handle))

CASE(handles_are_integers_too) {
    CONVERTS(Comm, world, 257);
    CONVERTS(Type, MPI_INT, 521);
    CONVERTS(Group, MPI_GROUP_EMPTY, 265);
    CONVERTS(Request, MPI_REQUEST_NULL, 384);
    CONVERTS(Message, MPI_MESSAGE_NO_PROC, 297);
    CONVERTS(Op, MPI_SUM, 33);
    CONVERTS(Info, MPI_INFO_ENV, 305);
    CONVERTS(Errhandler, MPI_ERRORS_ABORT, 322);
    CONVERTS(Win, MPI_WIN_NULL, 272);
    CONVERTS(File, MPI_FILE_NULL, 280);
    CONVERTS(Session, MPI_SESSION_NULL, 288);
    MPI_Comm copy = MPI_COMM_NULL;
    MPI_Comm_dup(world, &copy);
    CHECK(MPI_Comm_fromint(MPI_Comm_toint(copy)) == copy);
}

int main(int argc, char** argv) {
    return run_case(argc, argv);
}
