// Handles after they have been freed, and very many at once.
#include "check.h"

#include <algorithm>

namespace {

const auto self = MPI_COMM_SELF;

void return_errors() {
    MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(self, MPI_ERRORS_RETURN);
}

/// `end` ends an object. Given a handle that has been freed, it must return `error` instead.
template <typename Handle, typename Make, typename End>
void check_freed(int error, Make make, End end, int rounds = 300) {
    std::vector<Handle> freed;
    for (int round = 0; round < rounds; round++) {
        Handle made{};
        CHECK(make(&made) == MPI_SUCCESS && std::ranges::count(freed, made) == 0);
        if (round > 0) {
            for (Handle stale : {freed.front(), freed.back()}) {
                CHECK(end(&stale) == error);
            }
        }
        freed.push_back(made);
        CHECK(end(&made) == MPI_SUCCESS);
    }
}

void ignore(MPI_Comm* /*comm*/, int* /*code*/, ...) {}

int wait_for(MPI_Request* request) {
    return MPI_Wait(request, MPI_STATUS_IGNORE);
}

int start_nothing(MPI_Request* request) {
    return MPI_Irecv(nullptr, 0, MPI_INT, MPI_PROC_NULL, 0, self, request);
}

int make_key(int* key) {
    return MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, key, nullptr);
}

} // namespace

CASE(a_freed_handle_is_an_error_and_names_no_later_object) {
    return_errors();
    check_freed<MPI_Comm>(
        MPI_ERR_COMM, [](auto* out) { return MPI_Comm_dup(self, out); }, MPI_Comm_free);
    check_freed<MPI_Group>(
        MPI_ERR_GROUP, [](auto* out) { return MPI_Comm_group(self, out); }, MPI_Group_free);
    check_freed<MPI_Datatype>(
        MPI_ERR_TYPE, [](auto* out) { return MPI_Type_dup(MPI_INT, out); }, MPI_Type_free);
    check_freed<MPI_Op>(
        MPI_ERR_OP,
        [](auto* out) { return MPI_Op_create([](void*, void*, int*, MPI_Datatype*) {}, 1, out); },
        MPI_Op_free);
    check_freed<MPI_Info>(MPI_ERR_INFO, MPI_Info_create, MPI_Info_free);
    check_freed<MPI_Errhandler>(
        MPI_ERR_ARG, [](auto* out) { return MPI_Comm_create_errhandler(ignore, out); },
        MPI_Errhandler_free);
    check_freed<int>(MPI_ERR_KEYVAL, make_key, MPI_Comm_free_keyval);
    check_freed<MPI_Request>(MPI_ERR_REQUEST, start_nothing, wait_for);
    check_freed<MPI_Request>(MPI_ERR_REQUEST, start_nothing, MPI_Request_free);
    check_freed<MPI_Message>(
        MPI_ERR_REQUEST,
        [](auto* out) {
            MPI_Send(nullptr, 0, MPI_INT, 0, 0, self);
            return MPI_Mprobe(0, 0, self, out, MPI_STATUS_IGNORE);
        },
        [](auto* message) { return MPI_Mrecv(nullptr, 0, MPI_INT, message, MPI_STATUS_IGNORE); });
    check_freed<MPI_Win>(
        MPI_ERR_WIN, [](auto* out) { return MPI_Win_create_dynamic(MPI_INFO_NULL, self, out); },
        MPI_Win_free);
    check_freed<MPI_File>(
        MPI_ERR_FILE,
        [](auto* out) {
            return MPI_File_open(self, "file", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, out);
        },
        MPI_File_close, 3);
}

CASE(a_freed_handle_is_an_error_while_its_object_lives_on) {
    return_errors();
    MPI_Comm comm;
    MPI_Errhandler handler;
    MPI_Comm_dup(self, &comm);
    MPI_Comm_create_errhandler(ignore, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    MPI_Errhandler stale = handler;
    MPI_Errhandler_free(&handler);
    CHECK(MPI_Comm_set_errhandler(self, stale) == MPI_ERR_ARG);
    CHECK(MPI_Errhandler_free(&stale) == MPI_ERR_ARG);
    MPI_Comm_get_errhandler(comm, &handler);
    CHECK(MPI_Errhandler_free(&handler) == MPI_SUCCESS && MPI_Comm_free(&comm) == MPI_SUCCESS);

    MPI_Request request;
    MPI_Grequest_start(nullptr, nullptr, nullptr, nullptr, &request);
    MPI_Request copy = request;
    MPI_Request_free(&request);
    CHECK(MPI_Cancel(&copy) == MPI_ERR_REQUEST && wait_for(&copy) == MPI_ERR_REQUEST);
    CHECK(MPI_Grequest_complete(copy) == MPI_SUCCESS);
    CHECK(MPI_Grequest_complete(copy) == MPI_ERR_REQUEST);
}

PART(a_million_requests_have_handles_that_fit_fortran) {
    std::vector<MPI_Request> requests(1'100'000);
    for (int round = 0; round < 2; round++) {
        for (MPI_Request& request : requests) {
            start_nothing(&request);
            CHECK(MPI_Request_c2f(request) > 0);
            CHECK(MPI_Request_f2c(MPI_Request_c2f(request)) == request);
        }
        MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
    }
}

int main(int argc, char** argv) {
    return run_case(argc, argv);
}
