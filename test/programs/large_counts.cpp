// The functions with large counts, and the persistent collectives.
#include "check.h"

#include <algorithm>
#include <functional>

namespace {

using Ints = std::vector<int>;

/// An array of counts, for a function of either width.
struct Counts {
    Counts(int length, const std::function<int(int)>& value_at) {
        for (int index = 0; index < length; index++) {
            narrow.push_back(value_at(index));
            wide.push_back(value_at(index));
        }
    }
    operator const int*() const { return narrow.data(); }
    operator const MPI_Count*() const { return wide.data(); }

    Ints narrow;
    std::vector<MPI_Count> wide;
};

MPI_Request request = MPI_REQUEST_NULL;
MPI_Status status;
Ints out(256);
Ints in(256);
int turn = 0;

int next_rank() {
    return (rank + 1) % size;
}

int previous_rank() {
    return (rank + size - 1) % size;
}

void await() {
    MPI_Wait(&request, &status);
}

int value_of(int sender, int index) {
    return turn * 20'000 + sender * 300 + index;
}

int sum_below(int end, int index) {
    int sum = 0;
    for (int sender = 0; sender < end; sender++) {
        sum += value_of(sender, index);
    }
    return sum;
}

/// Runs `work` on new data, and checks the first `count` results.
void verify(int count, const std::function<int(int)>& expected, const std::function<void()>& work) {
    turn++;
    std::generate(out.begin(), out.end(),
                  [index = 0]() mutable { return value_of(rank, index++); });
    std::fill(in.begin(), in.end(), -1);
    work();
    for (int index = 0; index < count; index++) {
        CHECK(in[index] == expected(index));
    }
}

void verify_persistent(int count, const std::function<int(int)>& expected) {
    for (int again = 0; again < 3; again++) {
        verify(count, expected, [] {
            MPI_Start(&request);
            MPI_Barrier(world);
            await();
        });
    }
    MPI_Request_free(&request);
}

MPI_Count count_in(const MPI_Status& of, MPI_Datatype type = MPI_INT) {
    MPI_Count count = -1;
    MPI_Get_count_c(&of, type, &count);
    return count;
}

struct Contents {
    int combiner;
    Ints integers;
    std::vector<MPI_Count> counts;

    bool operator==(const Contents&) const = default;
};

/// It frees the type.
bool is_made_of(MPI_Datatype& type, MPI_Count bytes, const Contents& expected) {
    MPI_Count integers = 0;
    MPI_Count addresses = 0;
    MPI_Count counts = 0;
    MPI_Count types = 0;
    Contents found{};
    MPI_Type_get_envelope_c(type, &integers, &addresses, &counts, &types, &found.combiner);
    found.integers.resize(integers);
    found.counts.resize(counts);
    MPI_Datatype old = MPI_DATATYPE_NULL;
    MPI_Type_get_contents_c(type, integers, 0, counts, 1, found.integers.data(), nullptr,
                            found.counts.data(), &old);
    MPI_Count found_bytes = 0;
    MPI_Type_size_c(type, &found_bytes);
    MPI_Type_free(&type);
    return addresses == 0 && old == MPI_INT && found == expected && found_bytes == bytes;
}

constexpr MPI_Count huge = (MPI_Count{1} << 31) + 4099;

signed char byte_at(MPI_Count index) {
    return static_cast<signed char>(index % 61);
}

void add_bytes(void* from, void* to, MPI_Count length) {
    for (MPI_Count index = 0; index < length; index++) {
        static_cast<signed char*>(to)[index] += static_cast<signed char*>(from)[index];
    }
}

std::vector<signed char> huge_buffer(bool is_filled) {
    std::vector<signed char> bytes(huge);
    for (MPI_Count index = 0; is_filled && index < huge; index++) {
        bytes[index] = byte_at(index);
    }
    return bytes;
}

bool is_whole(const std::vector<signed char>& bytes, int factor = 1) {
    MPI_Count index = 0;
    return std::ranges::all_of(bytes, [&](int byte) { return byte == factor * byte_at(index++); });
}

} // namespace

// NOLINTBEGIN(bugprone-macro-parentheses)
#define IN_ALL_FORMS(name, nonblocking, count, expected, ...)                                      \
    {                                                                                              \
        auto wanted = [&]([[maybe_unused]] int index) { return expected; };                        \
        verify(count, wanted, [&] { name##_c(__VA_ARGS__); });                                     \
        verify(count, wanted, [&] { nonblocking##_c(__VA_ARGS__, &request), await(); });           \
        name##_init(__VA_ARGS__, MPI_INFO_NULL, &request);                                         \
        verify_persistent(count, wanted);                                                          \
        name##_init_c(__VA_ARGS__, MPI_INFO_NULL, &request);                                       \
        verify_persistent(count, wanted);                                                          \
    }
// NOLINTEND(bugprone-macro-parentheses)

CASE(collectives_have_large_and_persistent_forms) {
    const Counts twos(size, [](int) { return 2; });
    const Counts places(size, [](int index) { return 2 * index; });
    const Counts offsets(size, [](int index) { return 8 * index; });
    const std::vector<MPI_Datatype> types(size, MPI_INT);
    const int root = size - 1;
    const int all = 2 * size;
    const int at_root = rank == root ? all : 0;
    const int elsewhere = rank == root ? 0 : 2;
    int* const o = out.data();
    int* const i = in.data();
    IN_ALL_FORMS(MPI_Bcast, MPI_Ibcast, elsewhere, value_of(root, index), rank == root ? o : i, 2,
                 MPI_INT, root, world)
    IN_ALL_FORMS(MPI_Gather, MPI_Igather, at_root, value_of(index / 2, index % 2), o, 2, MPI_INT, i,
                 2, MPI_INT, root, world)
    IN_ALL_FORMS(MPI_Gatherv, MPI_Igatherv, at_root, value_of(index / 2, index % 2), o, 2, MPI_INT,
                 i, twos, places, MPI_INT, root, world)
    IN_ALL_FORMS(MPI_Scatter, MPI_Iscatter, 2, value_of(root, 2 * rank + index), o, 2, MPI_INT, i,
                 2, MPI_INT, root, world)
    IN_ALL_FORMS(MPI_Scatterv, MPI_Iscatterv, 2, value_of(root, 2 * rank + index), o, twos, places,
                 MPI_INT, i, 2, MPI_INT, root, world)
    IN_ALL_FORMS(MPI_Allgather, MPI_Iallgather, all, value_of(index / 2, index % 2), o, 2, MPI_INT,
                 i, 2, MPI_INT, world)
    IN_ALL_FORMS(MPI_Allgatherv, MPI_Iallgatherv, all, value_of(index / 2, index % 2), o, 2,
                 MPI_INT, i, twos, places, MPI_INT, world)
    auto exchanged = [](int index) { return value_of(index / 2, 2 * rank + index % 2); };
    IN_ALL_FORMS(MPI_Alltoall, MPI_Ialltoall, all, exchanged(index), o, 2, MPI_INT, i, 2, MPI_INT,
                 world)
    IN_ALL_FORMS(MPI_Alltoallv, MPI_Ialltoallv, all, exchanged(index), o, twos, places, MPI_INT, i,
                 twos, places, MPI_INT, world)
    IN_ALL_FORMS(MPI_Alltoallw, MPI_Ialltoallw, all, exchanged(index), o, twos, offsets,
                 types.data(), i, twos, offsets, types.data(), world)
    IN_ALL_FORMS(MPI_Reduce, MPI_Ireduce, 2 - elsewhere, sum_below(size, index), o, i, 2, MPI_INT,
                 MPI_SUM, root, world)
    IN_ALL_FORMS(MPI_Allreduce, MPI_Iallreduce, 2, sum_below(size, index), o, i, 2, MPI_INT,
                 MPI_SUM, world)
    IN_ALL_FORMS(MPI_Scan, MPI_Iscan, 2, sum_below(rank + 1, index), o, i, 2, MPI_INT, MPI_SUM,
                 world)
    IN_ALL_FORMS(MPI_Exscan, MPI_Iexscan, rank > 0 ? 2 : 0, sum_below(rank, index), o, i, 2,
                 MPI_INT, MPI_SUM, world)
    IN_ALL_FORMS(MPI_Reduce_scatter, MPI_Ireduce_scatter, 2, sum_below(size, 2 * rank + index), o,
                 i, twos, MPI_INT, MPI_SUM, world)
    IN_ALL_FORMS(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, 2,
                 sum_below(size, 2 * rank + index), o, i, 2, MPI_INT, MPI_SUM, world)

    const int from = previous_rank();
    const int to = next_rank();
    MPI_Comm ring = MPI_COMM_NULL;
    MPI_Dist_graph_create_adjacent(world, 1, &from, &to, 1, &to, &from, MPI_INFO_NULL, 0, &ring);
    const MPI_Aint start = 0;
    IN_ALL_FORMS(MPI_Neighbor_allgather, MPI_Ineighbor_allgather, 2, value_of(from, index), o, 2,
                 MPI_INT, i, 2, MPI_INT, ring)
    IN_ALL_FORMS(MPI_Neighbor_allgatherv, MPI_Ineighbor_allgatherv, 2, value_of(from, index), o, 2,
                 MPI_INT, i, twos, places, MPI_INT, ring)
    IN_ALL_FORMS(MPI_Neighbor_alltoall, MPI_Ineighbor_alltoall, 2, value_of(from, index), o, 2,
                 MPI_INT, i, 2, MPI_INT, ring)
    IN_ALL_FORMS(MPI_Neighbor_alltoallv, MPI_Ineighbor_alltoallv, 2, value_of(from, index), o, twos,
                 places, MPI_INT, i, twos, places, MPI_INT, ring)
    IN_ALL_FORMS(MPI_Neighbor_alltoallw, MPI_Ineighbor_alltoallw, 2, value_of(from, index), o, twos,
                 &start, types.data(), i, twos, &start, types.data(), ring)
    MPI_Comm_free(&ring);
}

CASE(persistent_collectives_start_in_any_order_and_outlive_their_arguments) {
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_idup_with_info(world, MPI_INFO_NULL, &comm, &request);
    await();
    MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    MPI_Datatype every_other = MPI_DATATYPE_NULL;
    MPI_Type_vector(20'000, 1, 2, MPI_INT, &every_other);
    MPI_Type_commit(&every_other);
    Ints data(40'000);
    MPI_Request both[2];
    MPI_Allreduce_init(MPI_IN_PLACE, data.data(), 1, every_other, MPI_MAX, comm, MPI_INFO_NULL,
                       &both[rank % 2]);
    MPI_Barrier_init(comm, MPI_INFO_NULL, &both[1 - rank % 2]);
    MPI_Type_free(&every_other);
    MPI_Comm_free(&comm);
    for (int round = 0; round < 3; round++) {
        std::ranges::fill(data, round + rank);
        MPI_Startall(2, both);
        CHECK(MPI_Start(&both[0]) == MPI_ERR_REQUEST);
        MPI_Waitall(2, both, MPI_STATUSES_IGNORE);
        CHECK(data[39'998] == round + size - 1 && data[39'999] == round + rank);
    }
    CHECK(MPI_Request_free(&both[0]) == MPI_SUCCESS && MPI_Request_free(&both[1]) == MPI_SUCCESS);
}

CASE(sends_and_receives_have_large_forms) {
    const int from = previous_rank();
    const int to = next_rank();
    auto expected = [&](int index) { return value_of(from, index); };
    std::vector<char> room(4'000);
    MPI_Buffer_attach_c(room.data(), 4'000);
    auto to_posted_receive = [&](const std::function<void()>& send) {
        verify(3, expected, [&] {
            MPI_Request receive = MPI_REQUEST_NULL;
            MPI_Irecv_c(in.data(), 4, MPI_INT, from, 1, world, &receive);
            MPI_Barrier(world);
            send();
            MPI_Wait(&receive, &status);
            CHECK(count_in(status) == 3);
        });
    };
    for (auto* send : {MPI_Send_c, MPI_Ssend_c, MPI_Rsend_c, MPI_Bsend_c}) {
        to_posted_receive([&] { send(out.data(), 3, MPI_INT, to, 1, world); });
    }
    for (auto* send : {MPI_Isend_c, MPI_Issend_c, MPI_Irsend_c, MPI_Ibsend_c}) {
        to_posted_receive([&] { send(out.data(), 3, MPI_INT, to, 1, world, &request), await(); });
    }
    for (auto* init : {MPI_Send_init_c, MPI_Ssend_init_c, MPI_Rsend_init_c, MPI_Bsend_init_c}) {
        init(out.data(), 3, MPI_INT, to, 1, world, &request);
        to_posted_receive([&] { MPI_Start(&request), await(); });
        MPI_Request_free(&request);
    }
    auto of_sent_message = [&](const std::function<void()>& receive) {
        verify(3, expected, [&] { MPI_Bsend(out.data(), 3, MPI_INT, to, 2, world), receive(); });
        MPI_Count elements = 0;
        MPI_Get_elements_c(&status, MPI_INT, &elements);
        CHECK(elements == 3);
    };
    MPI_Message message = MPI_MESSAGE_NULL;
    auto probe = [&] { MPI_Mprobe(from, 2, world, &message, MPI_STATUS_IGNORE); };
    of_sent_message([&] { MPI_Recv_c(in.data(), 4, MPI_INT, from, 2, world, &status); });
    of_sent_message([&] { probe(), MPI_Mrecv_c(in.data(), 4, MPI_INT, &message, &status); });
    of_sent_message(
        [&] { probe(), MPI_Imrecv_c(in.data(), 4, MPI_INT, &message, &request), await(); });
    MPI_Recv_init_c(in.data(), 4, MPI_INT, from, 2, world, &request);
    of_sent_message([&] { MPI_Start(&request), await(); });
    MPI_Request_free(&request);
    verify(3, expected, [&] {
        MPI_Sendrecv_c(out.data(), 3, MPI_INT, to, 3, in.data(), 3, MPI_INT, from, 3, world,
                       &status);
    });
    verify(3, expected, [&] {
        in = out, MPI_Sendrecv_replace_c(in.data(), 3, MPI_INT, to, 3, from, 3, world, &status);
    });
    verify(3, expected, [&] {
        MPI_Isendrecv_c(out.data(), 3, MPI_INT, to, 3, in.data(), 3, MPI_INT, from, 3, world,
                        &request),
            await();
    });
    verify(3, expected, [&] {
        in = out, MPI_Isendrecv_replace_c(in.data(), 3, MPI_INT, to, 3, from, 3, world, &request),
        await();
    });
    void* detached = nullptr;
    MPI_Count detached_size = 0;
    MPI_Buffer_detach_c(&detached, &detached_size);
    CHECK(detached == room.data() && detached_size == 4'000);
}

CASE(isendrecv_takes_long_data_with_gaps_and_nobody) {
    MPI_Datatype every_other = MPI_DATATYPE_NULL;
    MPI_Type_vector(50'000, 1, 2, MPI_INT, &every_other);
    MPI_Type_commit(&every_other);
    Ints data = pattern(rank, 100'000);
    MPI_Isendrecv_replace(data.data(), 1, every_other, next_rank(), 4, previous_rank(), 4, world,
                          &request);
    MPI_Type_free(&every_other);
    await();
    CHECK(status.MPI_SOURCE == previous_rank() && status.MPI_TAG == 4 &&
          count_in(status) == 50'000);
    CHECK(data[99'998] == pattern(previous_rank(), 100'000)[99'998] &&
          data[99'999] == pattern(rank, 100'000)[99'999]);
    int before = -1;
    MPI_Isendrecv(&rank, 1, MPI_INT, rank + 1 < size ? rank + 1 : MPI_PROC_NULL, 5, &before, 1,
                  MPI_INT, rank > 0 ? rank - 1 : MPI_PROC_NULL, 5, world, &request);
    await();
    CHECK(before == rank - 1 && status.MPI_SOURCE == (rank > 0 ? rank - 1 : MPI_PROC_NULL));
}

CASE(datatypes_keep_their_large_counts) {
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Datatype old = MPI_INT;
    const MPI_Count three = 3;
    const MPI_Count bytes = 4 * huge;
    MPI_Type_contiguous_c(huge, old, &type);
    int narrow = 0;
    MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
    CHECK(MPI_Type_get_envelope(type, &narrow, &narrow, &narrow, &narrow) == MPI_ERR_TYPE);
    CHECK(MPI_Type_size(type, &narrow) == MPI_SUCCESS && narrow == MPI_UNDEFINED);
    CHECK(is_made_of(type, bytes, {MPI_COMBINER_CONTIGUOUS, {}, {huge}}));
    MPI_Type_vector_c(huge, 1, 3, old, &type);
    CHECK(is_made_of(type, bytes, {MPI_COMBINER_VECTOR, {}, {huge, 1, 3}}));
    MPI_Type_create_hvector_c(huge, 1, 8, old, &type);
    CHECK(is_made_of(type, bytes, {MPI_COMBINER_HVECTOR, {}, {huge, 1, 8}}));
    MPI_Type_indexed_c(1, &huge, &three, old, &type);
    CHECK(is_made_of(type, bytes, {MPI_COMBINER_INDEXED, {}, {1, huge, 3}}));
    MPI_Type_create_hindexed_c(1, &huge, &three, old, &type);
    CHECK(is_made_of(type, bytes, {MPI_COMBINER_HINDEXED, {}, {1, huge, 3}}));
    MPI_Type_create_indexed_block_c(1, huge, &three, old, &type);
    CHECK(is_made_of(type, bytes, {MPI_COMBINER_INDEXED_BLOCK, {}, {1, huge, 3}}));
    MPI_Type_create_hindexed_block_c(1, huge, &three, old, &type);
    CHECK(is_made_of(type, bytes, {MPI_COMBINER_HINDEXED_BLOCK, {}, {1, huge, 3}}));
    MPI_Type_create_struct_c(1, &huge, &three, &old, &type);
    CHECK(is_made_of(type, bytes, {MPI_COMBINER_STRUCT, {}, {1, huge, 3}}));
    MPI_Type_create_subarray_c(1, &bytes, &huge, &three, MPI_ORDER_C, old, &type);
    CHECK(is_made_of(type, bytes, {MPI_COMBINER_SUBARRAY, {1, MPI_ORDER_C}, {bytes, huge, 3}}));
    const int block = MPI_DISTRIBUTE_BLOCK;
    const int any = MPI_DISTRIBUTE_DFLT_DARG;
    const int four = 4;
    MPI_Type_create_darray_c(4, 1, 1, &bytes, &block, &any, &four, MPI_ORDER_C, old, &type);
    CHECK(is_made_of(type, bytes,
                     {MPI_COMBINER_DARRAY, {4, 1, 1, block, any, 4, MPI_ORDER_C}, {bytes}}));
    MPI_Type_create_resized_c(old, -huge, bytes, &type);
    MPI_Count lb = 0;
    MPI_Count extent = 0;
    CHECK(MPI_Type_get_extent_c(type, &lb, &extent) == MPI_SUCCESS && lb == -huge &&
          extent == bytes);
    CHECK(MPI_Type_get_true_extent_c(type, &lb, &extent) == MPI_SUCCESS && lb == 0 && extent == 4);
    CHECK(is_made_of(type, 4, {MPI_COMBINER_RESIZED, {}, {-huge, bytes}}));
#if MPI_VERSION >= 5 // MPICH 4.0 does not declare it.
    MPI_Status_set_elements_c(&status, MPI_INT, huge);
    CHECK(count_in(status) == huge);
#endif
}

CASE(packing_and_operations_have_large_forms) {
    MPI_Count room = 0;
    CHECK(MPI_Pack_size_c(huge, MPI_INT, world, &room) == MPI_SUCCESS && room == 4 * huge);
    CHECK(MPI_Pack_external_size_c("external32", huge, MPI_SHORT, &room) == MPI_SUCCESS &&
          room == 2 * huge);
    verify(
        4, [](int index) { return value_of(rank, index); },
        [] {
            char packed[16];
            MPI_Count position = 0;
            MPI_Pack_c(out.data(), 2, MPI_INT, packed, 16, &position, world);
            MPI_Pack_external_c("external32", &out[2], 2, MPI_INT, packed, 16, &position);
            position = 0;
            MPI_Unpack_c(packed, 16, &position, in.data(), 2, MPI_INT, world);
            MPI_Unpack_external_c("external32", packed, 16, &position, &in[2], 2, MPI_INT);
            CHECK(position == 16);
        });
    MPI_Op op = MPI_OP_NULL;
    MPI_Op_create_c(
        [](void* from, void* to, MPI_Count* length, MPI_Datatype* type) {
            CHECK(*type == MPI_INT);
            std::copy_n(static_cast<int*>(from), *length, static_cast<int*>(to));
        },
        0, &op);
    verify(
        3, [](int index) { return value_of(rank, index); },
        [&] { MPI_Reduce_local_c(out.data(), in.data(), 3, MPI_INT, op); });
    verify(
        3, [](int index) { return value_of(0, index); },
        [&] { MPI_Allreduce(out.data(), in.data(), 3, MPI_INT, op, world); });
    MPI_Op_free(&op);
}

CASE(windows_have_large_forms) {
    int* own = nullptr;
    MPI_Win win = MPI_WIN_NULL;
    MPI_Win_allocate_shared_c(8, huge, MPI_INFO_NULL, MPI_COMM_SELF, &own, &win);
    MPI_Aint bytes = 0;
    MPI_Aint unit = 0;
    int* found = nullptr;
    MPI_Win_shared_query_c(win, 0, &bytes, &unit, &found);
    CHECK(bytes == 8 && unit == huge && found == own);
    MPI_Win_free(&win);
    int memory[2] = {};
    for (const bool allocates : {false, true}) {
        allocates ? MPI_Win_allocate_c(8, 4, MPI_INFO_NULL, world, &own, &win)
                  : MPI_Win_create_c(memory, 8, 4, MPI_INFO_NULL, world, &win);
        const int to = next_rank();
        const int one = 1;
        int old = 0;
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, to, 0, win);
        auto then_is = [&](int expected) {
            MPI_Win_flush(to, win);
            int value = 0;
            expected % 2 == 0
                ? (void)MPI_Get_c(&value, 1, MPI_INT, to, 1, 1, MPI_INT, win)
                : (MPI_Rget_c(&value, 1, MPI_INT, to, 1, 1, MPI_INT, win, &request), await());
            MPI_Win_flush(to, win);
            CHECK(value == expected);
        };
        MPI_Put_c(&size, 1, MPI_INT, to, 1, 1, MPI_INT, win), then_is(size);
        MPI_Rput_c(&one, 1, MPI_INT, to, 1, 1, MPI_INT, win, &request), await(), then_is(1);
        MPI_Accumulate_c(&one, 1, MPI_INT, to, 1, 1, MPI_INT, MPI_SUM, win), then_is(2);
        MPI_Raccumulate_c(&one, 1, MPI_INT, to, 1, 1, MPI_INT, MPI_SUM, win, &request), await(),
            then_is(3);
        MPI_Get_accumulate_c(&one, 1, MPI_INT, &old, 1, MPI_INT, to, 1, 1, MPI_INT, MPI_SUM, win),
            then_is(4);
        CHECK(old == 3);
        MPI_Rget_accumulate_c(&one, 1, MPI_INT, &old, 1, MPI_INT, to, 1, 1, MPI_INT, MPI_SUM, win,
                              &request),
            await(), then_is(5);
        CHECK(old == 4);
        MPI_Win_unlock(to, win);
        MPI_Win_free(&win);
    }
}

/// Writes with one function of a pair, and reads with the other.
#define WRITE_AND_READ(before, after, ...)                                                         \
    rewind(), verify(2, own, [&] {                                                                 \
        MPI_File_##before##write##after(file, __VA_ARGS__), finish(#after, true), rewind();        \
        data = in.data();                                                                          \
        MPI_File_##before##read##after(file, __VA_ARGS__), finish(#after, false);                  \
        CHECK(count_in(status) == 2);                                                              \
    })

CASE(files_have_large_forms) {
    MPI_File file = MPI_FILE_NULL;
    MPI_File_open(MPI_COMM_SELF, std::to_string(rank).c_str(),
                  MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
    MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
    auto own = [](int index) { return value_of(rank, index); };
    int* data = nullptr;
    auto rewind = [&] {
        data = out.data();
        MPI_File_seek(file, 0, MPI_SEEK_SET);
        MPI_File_seek_shared(file, 0, MPI_SEEK_SET);
    };
    auto finish = [&](const std::string& form, bool writes) {
        if (request != MPI_REQUEST_NULL) {
            await();
        } else if (form == "_all_begin_c") {
            writes ? MPI_File_write_all_end(file, data, &status)
                   : MPI_File_read_all_end(file, data, &status);
        } else if (form == "_at_all_begin_c") {
            writes ? MPI_File_write_at_all_end(file, data, &status)
                   : MPI_File_read_at_all_end(file, data, &status);
        } else if (form == "_ordered_begin_c") {
            writes ? MPI_File_write_ordered_end(file, data, &status)
                   : MPI_File_read_ordered_end(file, data, &status);
        }
    };
    WRITE_AND_READ(, _c, data, 2, MPI_INT, &status);
    WRITE_AND_READ(, _all_c, data, 2, MPI_INT, &status);
    WRITE_AND_READ(, _shared_c, data, 2, MPI_INT, &status);
    WRITE_AND_READ(, _ordered_c, data, 2, MPI_INT, &status);
    WRITE_AND_READ(, _at_c, 8, data, 2, MPI_INT, &status);
    WRITE_AND_READ(, _at_all_c, 8, data, 2, MPI_INT, &status);
    WRITE_AND_READ(i, _c, data, 2, MPI_INT, &request);
    WRITE_AND_READ(i, _all_c, data, 2, MPI_INT, &request);
    WRITE_AND_READ(i, _shared_c, data, 2, MPI_INT, &request);
    WRITE_AND_READ(i, _at_c, 8, data, 2, MPI_INT, &request);
    WRITE_AND_READ(i, _at_all_c, 8, data, 2, MPI_INT, &request);
    WRITE_AND_READ(, _all_begin_c, data, 2, MPI_INT);
    WRITE_AND_READ(, _ordered_begin_c, data, 2, MPI_INT);
    WRITE_AND_READ(, _at_all_begin_c, 8, data, 2, MPI_INT);

    auto widen = [](void* user, MPI_Datatype, MPI_Count count, void* stored, MPI_Offset, void*) {
        std::copy_n(static_cast<int*>(user), count, static_cast<long*>(stored));
        return MPI_SUCCESS;
    };
    auto narrow = [](void* user, MPI_Datatype, MPI_Count count, void* stored, MPI_Offset, void*) {
        std::copy_n(static_cast<long*>(stored), count, static_cast<int*>(user));
        return MPI_SUCCESS;
    };
    MPI_Register_datarep_c(
        "wide", narrow, widen,
        [](MPI_Datatype, MPI_Aint* extent, void*) { return *extent = 8, MPI_SUCCESS; }, nullptr);
    MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "wide", MPI_INFO_NULL);
    MPI_Count extent = 0;
    CHECK(MPI_File_get_type_extent_c(file, MPI_INT, &extent) == MPI_SUCCESS && extent == 8);
    WRITE_AND_READ(, _c, data, 2, MPI_INT, &status);
    MPI_File_close(&file);
}

PART(a_huge_message_arrives_whole) {
    auto bytes = huge_buffer(rank == 0);
    rank == 0 ? MPI_Send_c(bytes.data(), huge, MPI_SIGNED_CHAR, 1, 0, world)
              : MPI_Recv_c(bytes.data(), huge, MPI_SIGNED_CHAR, 0, 0, world, &status);
    CHECK(is_whole(bytes) && (rank == 0 || count_in(status, MPI_SIGNED_CHAR) == huge));
}

PART(a_huge_reduction_arrives_whole) {
    auto bytes = huge_buffer(true);
    MPI_Allreduce_c(MPI_IN_PLACE, bytes.data(), huge, MPI_SIGNED_CHAR, MPI_SUM, world);
    CHECK(is_whole(bytes, 2));
}

PART(operations_of_both_widths_get_all_of_a_huge_buffer) {
    MPI_Op ops[2];
    MPI_Op_create(
        [](void* from, void* to, int* length, MPI_Datatype*) { add_bytes(from, to, *length); }, 1,
        &ops[0]);
    MPI_Op_create_c([](void* from, void* to, MPI_Count* length,
                       MPI_Datatype*) { add_bytes(from, to, *length); },
                    1, &ops[1]);
    const auto bytes = huge_buffer(true);
    auto sums = huge_buffer(false);
    for (MPI_Op op : ops) {
        MPI_Reduce_local_c(bytes.data(), sums.data(), huge, MPI_SIGNED_CHAR, op);
    }
    CHECK(is_whole(sums, 2));
}

PART(a_huge_put_arrives_whole) {
    auto bytes = huge_buffer(rank == 0);
    MPI_Win win = MPI_WIN_NULL;
    MPI_Win_create_c(bytes.data(), huge, 1, MPI_INFO_NULL, world, &win);
    MPI_Win_fence(0, win);
    MPI_Put_c(bytes.data(), huge, MPI_SIGNED_CHAR, rank == 0 ? 1 : MPI_PROC_NULL, 0, huge,
              MPI_SIGNED_CHAR, win);
    MPI_Win_fence(0, win);
    MPI_Win_free(&win);
    CHECK(is_whole(bytes));
}

/// The test reads the file.
PART(a_huge_write_goes_to_a_file) {
    MPI_File file = MPI_FILE_NULL;
    MPI_File_open(world, "huge", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    if (rank == size - 1) {
        CHECK(MPI_File_write_c(file, huge_buffer(true).data(), huge, MPI_SIGNED_CHAR, &status) ==
              MPI_SUCCESS);
        CHECK(count_in(status, MPI_SIGNED_CHAR) == huge);
    }
    MPI_File_close(&file);
}

int main(int argc, char** argv) {
    return run_case(argc, argv);
}
