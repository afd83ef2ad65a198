// Communicators, topologies, attributes, and the rarer kinds of request. For at least three ranks.
#include "check.h"

#include <array>
#include <thread>

namespace {

int sum_over(MPI_Comm comm, int value) {
    int total = 0;
    MPI_Allreduce(&value, &total, 1, MPI_INT, MPI_SUM, comm);
    return total;
}

bool is_cancelled(MPI_Request& request) {
    MPI_Status status;
    int flag = -1;
    MPI_Cancel(&request);
    MPI_Wait(&request, &status);
    MPI_Test_cancelled(&status, &flag);
    return flag != 0;
}

} // namespace

CASE(an_intercommunicator_joins_two_groups_and_merges_them) {
    MPI_Comm half = MPI_COMM_NULL;
    MPI_Comm inter = MPI_COMM_NULL;
    MPI_Comm merged = MPI_COMM_NULL;
    const bool is_odd = rank % 2 == 1;
    MPI_Comm_split(world, rank % 2, 0, &half);
    MPI_Intercomm_create(half, 0, world, is_odd ? 0 : 1, 5, &inter);
    CHECK(sum_over(inter, 1) == (size + (is_odd ? 1 : 0)) / 2);
    int value = rank == 1 ? 42 : 0;
    MPI_Bcast(&value, 1, MPI_INT, !is_odd ? 0 : rank == 1 ? MPI_ROOT : MPI_PROC_NULL, inter);
    CHECK(value == (!is_odd || rank == 1 ? 42 : 0));
    MPI_Intercomm_merge(inter, is_odd ? 0 : 1, &merged);
    MPI_Comm_rank(merged, &value);
    CHECK(value == rank / 2 + (is_odd ? 0 : size / 2));
    MPI_Comm_compare(merged, world, &value);
    CHECK(value == MPI_SIMILAR);
}

CASE(non_blocking_collectives_overlap_and_outlive_their_objects) {
    std::array<MPI_Comm, 2> copies{};
    std::array<MPI_Request, 3> requests{};
    int total = 0;
    MPI_Comm_dup(world, copies.data());
    MPI_Iallreduce(&rank, &total, 1, MPI_INT, MPI_SUM, copies[0], requests.data());
    MPI_Comm_idup(copies[0], &copies[1], &requests[1]);
    MPI_Ibarrier(world, &requests[2]);
    MPI_Comm_free(copies.data());
    CHECK(sum_over(world, 1) == size);
    MPI_Waitall(3, requests.data(), MPI_STATUSES_IGNORE);
    CHECK(total == size * (size - 1) / 2 && sum_over(copies[1], 2) == 2 * size);
}

CASE(a_subgroup_makes_a_communicator_by_itself) {
    MPI_Group all = MPI_GROUP_NULL;
    MPI_Group rest = MPI_GROUP_NULL;
    MPI_Comm comm = MPI_COMM_NULL;
    const int first = 0;
    MPI_Comm_group(world, &all);
    MPI_Group_excl(all, 1, &first, &rest);
    if (rank != 0) {
        MPI_Comm_create_group(world, rest, 3, &comm);
        CHECK(sum_over(comm, 1) == size - 1);
    }
}

CASE(neighbours_in_a_grid_trade_in_the_standards_order) {
    std::array dims{0, 1};
    const std::array periods{0, 1};
    MPI_Comm grid = MPI_COMM_NULL;
    MPI_Dims_create(size, 2, dims.data());
    MPI_Cart_create(world, 2, dims.data(), periods.data(), 1, &grid);
    const std::array out{rank * 10, rank * 10 + 1, rank * 10 + 2, rank * 10 + 3};
    std::array in{-1, -1, -1, -1};
    MPI_Neighbor_alltoall(out.data(), 1, MPI_INT, in.data(), 1, MPI_INT, grid);
    CHECK(in == (std::array{rank == 0 ? -1 : rank * 10 - 9, rank == size - 1 ? -1 : rank * 10 + 10,
                            rank * 10 + 3, rank * 10 + 2}));
    std::array cube{0, 0, 0};
    MPI_Dims_create(360, 3, cube.data());
    CHECK(cube == (std::array{10, 6, 6})); // 9, 8 and 5 are as far apart.
    std::array five{0, 0, 0, 0, 0};
    MPI_Dims_create(98'784, 5, five.data());
    CHECK(five == (std::array{14, 14, 9, 8, 7})); // And not 14, 12, 12, 7 and 7.
}

CASE(a_distributed_graph_reaches_both_ends_of_its_edges) {
    const std::array edge{(rank + 1) % size, 1, (rank + 2) % size, rank};
    MPI_Comm graph = MPI_COMM_NULL;
    MPI_Dist_graph_create(world, 1, edge.data(), &edge[1], &edge[2], &edge[3], MPI_INFO_NULL, 0,
                          &graph);
    std::array<int, 4> got{};
    MPI_Dist_graph_neighbors(graph, 1, got.data(), &got[1], 1, &got[2], &got[3]);
    const int before = (rank + size - 1) % size;
    CHECK(got == (std::array{before, (rank + size - 2) % size, (rank + 1) % size, before}));
}

CASE(attributes_are_copied_and_deleted_even_after_their_key_is_freed) {
    static int deleted = 0;
    auto erase = [](MPI_Comm, int, void*, void*) { return deleted++ * 0; };
    int key = MPI_KEYVAL_INVALID;
    MPI_Comm copy = MPI_COMM_NULL;
    int* value = nullptr;
    int flag = 0;
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, erase, &key, nullptr);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, &rank);
    MPI_Comm_dup(MPI_COMM_SELF, &copy);
    MPI_Comm_get_attr(copy, key, &value, &flag);
    CHECK(flag == 1 && value == &rank);
    MPI_Comm_free_keyval(&key);
    MPI_Comm_free(&copy);
    CHECK(deleted == 1);
    MPI_Finalize();
    std::exit(deleted == 2 ? 0 : 1);
}

CASE(requests_persist_and_cancel_and_messages_can_be_claimed) {
    const int next = (rank + 1) % size;
    int out = 0;
    int in = -1;
    std::array<MPI_Request, 2> requests{};
    MPI_Recv_init(&in, 1, MPI_INT, MPI_ANY_SOURCE, 1, world, requests.data());
    MPI_Ssend_init(&out, 1, MPI_INT, next, 1, world, &requests[1]);
    for (; out < 3; out++) {
        MPI_Startall(2, requests.data());
        MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
        CHECK(in == out);
    }
    MPI_Barrier(world);
    MPI_Start(requests.data());
    CHECK(is_cancelled(requests[0]));
    MPI_Barrier(world);
    MPI_Start(&requests[1]);
    CHECK(is_cancelled(requests[1]));
    MPI_Barrier(world);

    MPI_Message first = MPI_MESSAGE_NULL;
    MPI_Send(&rank, 1, MPI_INT, next, 1, world);
    MPI_Send(&size, 1, MPI_INT, next, 1, world);
    MPI_Mprobe(MPI_ANY_SOURCE, 1, world, &first, MPI_STATUS_IGNORE);
    MPI_Recv(&out, 1, MPI_INT, MPI_ANY_SOURCE, 1, world, MPI_STATUS_IGNORE);
    MPI_Mrecv(&in, 1, MPI_INT, &first, MPI_STATUS_IGNORE);
    CHECK(out == size && (in + 1) % size == rank);
}

CASE(external32_is_big_endian_and_narrow) {
    const long value = -2;
    const long double real = 1.5L;
    std::array<unsigned char, 20> packed{};
    MPI_Aint position = 0;
    MPI_Pack_external("external32", &value, 1, MPI_LONG, packed.data(), 20, &position);
    MPI_Pack_external("external32", &real, 1, MPI_LONG_DOUBLE, packed.data(), 20, &position);
    CHECK(packed == (std::array<unsigned char, 20>{0xff, 0xff, 0xff, 0xfe, 0x3f, 0xff, 0x80}));
    long back = 0;
    MPI_Unpack_external("external32", packed.data(), 20, &(position = 0), &back, 1, MPI_LONG);
    CHECK(back == value && position == 4);
}

CASE(wrong_handles_are_errors) {
    MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Datatype type = MPI_DATATYPE_NULL;
    int value = 0;
    MPI_Comm_dup(world, &comm);
    MPI_Type_contiguous(2, MPI_INT, &type);
    CHECK(MPI_Send(&value, 0, type, 0, 0, comm) == MPI_ERR_TYPE); // It is not committed.
    CHECK(MPI_Send(&value, 1, reinterpret_cast<MPI_Datatype>(comm), 0, 0, comm) == MPI_ERR_TYPE);
    CHECK(MPI_Group_size(reinterpret_cast<MPI_Group>(&value), &value) == MPI_ERR_GROUP);
    CHECK(MPI_Cartdim_get(comm, &value) == MPI_ERR_TOPOLOGY);
    CHECK(MPI_Comm_remote_size(comm, &value) == MPI_ERR_COMM);
    CHECK(MPI_Comm_set_attr(comm, MPI_TAG_UB, nullptr) == MPI_ERR_KEYVAL);
    CHECK(MPI_Info_set(MPI_INFO_NULL, "a", "b") == MPI_ERR_INFO);
    CHECK(MPI_Type_indexed(2, nullptr, nullptr, MPI_INT, &type) == MPI_ERR_ARG);
    CHECK(MPI_Pack(&value, 1, MPI_INT, &rank, 3, &value, comm) == MPI_ERR_TRUNCATE);
    MPI_Comm stale = comm;
    MPI_Comm_free(&comm);
    CHECK(MPI_Barrier(stale) == MPI_ERR_COMM && MPI_Comm_free(&comm) == MPI_ERR_COMM);
}

CASE(threads_send_receive_and_reduce_at_once) {
    std::vector<std::jthread> threads;
    for (int number = 0; number < 4; number++) {
        MPI_Comm comm = MPI_COMM_NULL;
        MPI_Comm_dup(world, &comm);
        threads.emplace_back([=] {
            for (int round = 0; round < 30; round++) {
                const int count = round % 10 == number ? 20'000 : 1;
                std::vector<int> data = pattern(rank + round, count);
                const int from = (rank + size - 1) % size;
                MPI_Sendrecv_replace(data.data(), count, MPI_INT, (rank + 1) % size, number, from,
                                     number, world, MPI_STATUS_IGNORE);
                CHECK(data == pattern(from + round, count) &&
                      sum_over(comm, number) == number * size);
            }
        });
    }
}

CASE(threads_complete_each_others_generalized_requests) {
    auto query = [](void*, MPI_Status* status) {
        return MPI_Status_set_elements(status, MPI_INT, 3);
    };
    for (int round = 0; round < 50; round++) {
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Grequest_start(query, nullptr, nullptr, nullptr, &request);
        const std::jthread helper(MPI_Grequest_complete, request);
        MPI_Status status;
        int count = 0;
        MPI_Wait(&request, &status);
        MPI_Get_count(&status, MPI_INT, &count);
        CHECK(count == 3);
    }
}

CASE(an_info_object_keeps_its_keys_in_order) {
    MPI_Info info;
    MPI_Info copy;
    MPI_Info_create(&info);
    for (const char* key : {"d", "a", "c", "b", "d"}) {
        MPI_Info_set(info, key, key);
    }
    MPI_Info_delete(info, "a");
    MPI_Info_set(info, "a", "again");
    MPI_Info_dup(info, &copy);
    std::array<char, MPI_MAX_INFO_KEY> key{};
    for (int number = 0; const std::string expected : {"d", "c", "b", "a"}) {
        MPI_Info_get_nthkey(copy, number++, key.data());
        CHECK(key.data() == expected);
    }
}

int main(int argc, char** argv) {
    return run_case(argc, argv);
}
