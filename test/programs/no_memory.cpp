// Each allocation fails in turn, in every family of calls. A call then either gives the right
// result or says MPI_ERR_NO_MEM, and it leaves nothing behind. For two to eight ranks.
#include "failing_allocations.h"

namespace {

constexpr int most_ranks = 8;
constexpr int large = 9'000; // Beyond every limit between protocols and algorithms.
std::array<int, 2 * most_ranks * large> out, in;
MPI_Datatype spaced; // An int and a gap.
MPI_Op user_sum;
const auto self = MPI_COMM_SELF;

void add_ints(void* left, void* right, int* length, MPI_Datatype* type) { // NOLINT
    const int stride = *type == spaced ? 2 : 1;
    for (int index = 0; index < *length * stride; index += stride) {
        static_cast<int*>(right)[index] += static_cast<int*>(left)[index];
    }
}

void prepare() {
    MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(self, MPI_ERRORS_RETURN);
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced);
    MPI_Type_commit(&spaced);
    MPI_Op_create(add_ints, 0, &user_sum);
    out.fill(rank + 1);
}

struct Shape {
    int count;
    MPI_Datatype type;

    /// The last element of a block of the result.
    int& last(int block = 0) const {
        return in[((block + 1L) * count - 1) * (type == spaced ? 2 : 1)];
    }
};

/// Calls `call` for short and long data, with and without gaps.
template <typename Call> void for_each_shape(Call call) {
    prepare();
    for (const Shape shape : {Shape{1, MPI_INT}, Shape{600, spaced}, Shape{large, MPI_INT}}) {
        fail_each_allocation([&] {
            for (int block = 0; block < size; block++) {
                shape.last(block) = 0;
            }
            call(shape);
        });
    }
}

/// One that fails to start has not begun, and one that has begun ends on all ranks.
#define BOTH_FORMS(blocking, immediate, holds, ...)                                                \
    if (SUCCEEDS(MPI_##blocking(__VA_ARGS__, world))) {                                            \
        CHECK(holds);                                                                              \
    }                                                                                              \
    MPI_Request request;                                                                           \
    INSIST(MPI_##immediate(__VA_ARGS__, world, &request));                                         \
    if (SUCCEEDS(MPI_Wait(&request, MPI_STATUS_IGNORE))) {                                         \
        CHECK(holds);                                                                              \
    }

#define OUT out.data(), shape.count, shape.type
#define IN in.data(), shape.count, shape.type
#define OPERANDS out.data(), in.data(), shape.count, shape.type

int sum_up_to(int last_rank) {
    return (last_rank + 1) * (last_rank + 2) / 2;
}

/// `make` gives a handle, which `use` may look at, and `free` frees.
template <typename Handle, typename Make, typename Use>
void with(int (*free)(Handle*), Make make, Use use) {
    if (Handle handle{}; SUCCEEDS(make(&handle))) {
        use(handle);
        INSIST(free(&handle));
    }
}

void has_one_rank(MPI_Comm comm) {
    int ranks = 0;
    CHECK(MPI_Comm_size(comm, &ranks) == MPI_SUCCESS && ranks == 1);
}

} // namespace

CASE(broadcasts_gathers_and_scatters) {
    for_each_shape([](Shape shape) {
        BOTH_FORMS(Bcast, Ibcast, rank == 0 || shape.last() == 1,
                   rank == 0 ? out.data() : in.data(), shape.count, shape.type, 0);
    });
    for_each_shape([](Shape shape) {
        BOTH_FORMS(Gather, Igather, rank != 0 || shape.last(size - 1) == size, OUT, IN, 0);
    });
    for_each_shape(
        [](Shape shape) { BOTH_FORMS(Scatter, Iscatter, shape.last() == 1, OUT, IN, 0); });
}

CASE(exchanges) {
    for_each_shape([](Shape shape) {
        BOTH_FORMS(Allgather, Iallgather, shape.last() == 1 && shape.last(size - 1) == size, OUT,
                   IN);
    });
    for_each_shape([](Shape shape) {
        BOTH_FORMS(Alltoall, Ialltoall, shape.last() == 1 && shape.last(size - 1) == size, OUT, IN);
    });
}

CASE(reductions) {
    for_each_shape([](Shape shape) {
        BOTH_FORMS(Allreduce, Iallreduce, shape.last() == sum_up_to(size - 1), OPERANDS, MPI_SUM);
    });
    for_each_shape([](Shape shape) {
        BOTH_FORMS(Reduce, Ireduce, rank != 1 || shape.last() == sum_up_to(size - 1), OPERANDS,
                   user_sum, 1);
    });
    for_each_shape([](Shape shape) {
        BOTH_FORMS(Scan, Iscan, shape.last() == sum_up_to(rank), OPERANDS, MPI_SUM);
    });
    for_each_shape([](Shape shape) {
        BOTH_FORMS(Reduce_scatter_block, Ireduce_scatter_block, shape.last() == sum_up_to(size - 1),
                   OPERANDS, MPI_SUM);
    });
    for_each_shape([](Shape shape) {
        CHECK(!SUCCEEDS(MPI_Reduce_local(OPERANDS, MPI_SUM)) || shape.last() == rank + 1);
    });
}

CASE(messages) {
    static std::array<char, 3 * (large * sizeof(int) + MPI_BSEND_OVERHEAD)> space;
    MPI_Buffer_attach(space.data(), space.size());
    for_each_shape([](Shape shape) {
        const int to = (rank + 1) % size;
        const int from = (rank + size - 1) % size;
        std::array<MPI_Request, 3> requests{};
        INSIST(MPI_Issend(OUT, to, 0, world, requests.data()));
        INSIST(MPI_Send_init(OUT, to, 1, world, &requests[1]));
        INSIST(MPI_Start(&requests[1]));
        INSIST(MPI_Bsend(OUT, to, 2, world));
        MPI_Message message;
        INSIST(MPI_Mprobe(from, 2, world, &message, MPI_STATUS_IGNORE));
        INSIST(MPI_Mrecv(IN, &message, MPI_STATUS_IGNORE));
        CHECK(std::exchange(shape.last(), 0) == from + 1);
        INSIST(MPI_Recv(IN, from, 1, world, MPI_STATUS_IGNORE));
        CHECK(std::exchange(shape.last(), 0) == from + 1);
        INSIST(MPI_Irecv(IN, MPI_ANY_SOURCE, 0, world, &requests[2]));
        CHECK(MPI_Waitall(3, requests.data(), MPI_STATUSES_IGNORE) == MPI_SUCCESS);
        CHECK(std::exchange(shape.last(), 0) == from + 1);
        INSIST(MPI_Request_free(&requests[1]));
        INSIST(MPI_Sendrecv(OUT, to, 3, IN, from, 3, world, MPI_STATUS_IGNORE));
        CHECK(shape.last() == from + 1);
        void* address = nullptr;
        int bytes = 0;
        MPI_Buffer_detach(&address, &bytes);
        MPI_Buffer_attach(address, bytes);
    });
}

CASE(accesses_to_a_window) {
    static std::array<int, 2 * large> exposed;
    static MPI_Win win;
    exposed.fill(rank + 1);
    MPI_Win_create(exposed.data(), sizeof exposed, sizeof(int), MPI_INFO_NULL, world, &win);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    prepare();
    for (const Shape shape : {Shape{1, MPI_INT}, Shape{600, spaced}}) {
        // Only the origin fails here: a target that has no memory for its answer waits for some.
        fail_each_allocation([&] {
            if (allocations::first_failure == LONG_MAX) {
                return;
            }
            const int to = (rank + 1) % size;
            CHECK(MPI_Win_lock(MPI_LOCK_SHARED, to, 0, win) == MPI_SUCCESS);
            SUCCEEDS(MPI_Accumulate(OUT, to, 0, shape.count, shape.type, MPI_BAND, win));
            if (MPI_Request request;
                SUCCEEDS(MPI_Rget(IN, to, large, shape.count, MPI_INT, win, &request))) {
                CHECK(MPI_Wait(&request, MPI_STATUS_IGNORE) == MPI_SUCCESS);
                CHECK(std::exchange(shape.last(), 0) == to + 1);
            }
            CHECK(MPI_Win_unlock(to, win) == MPI_SUCCESS);
        });
    }
    MPI_Win_free(&win);
}

CASE(epochs_of_a_window) {
    static int exposed;
    static MPI_Win win;
    static MPI_Group all;
    MPI_Win_create(&exposed, sizeof exposed, 1, MPI_INFO_NULL, world, &win);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    MPI_Win_get_group(win, &all);
    fail_each_allocation([] {
        int fetched = 0;
        INSIST(MPI_Win_post(all, 0, win));
        INSIST(MPI_Win_start(all, 0, win));
        INSIST(MPI_Fetch_and_op(&rank, &fetched, MPI_INT, (rank + 1) % size, 0, MPI_MAX, win));
        CHECK(MPI_Win_complete(win) == MPI_SUCCESS && MPI_Win_wait(win) == MPI_SUCCESS);
        CHECK(MPI_Win_fence(MPI_MODE_NOSUCCEED, win) == MPI_SUCCESS);
        CHECK(std::exchange(exposed, 0) == (rank + size - 1) % size);
    });
    MPI_Win_free(&win);
}

CASE(communicators_of_all_ranks) {
    prepare();
    fail_each_allocation([] {
        auto nothing = [](MPI_Comm) {};
        with(
            MPI_Comm_free, [](MPI_Comm* made) { return MPI_Comm_dup(world, made); }, nothing);
        with(
            MPI_Comm_free, [](MPI_Comm* made) { return MPI_Comm_split(world, rank, 0, made); },
            has_one_rank);
        MPI_Comm copy;
        MPI_Request request;
        INSIST(MPI_Comm_idup(world, &copy, &request));
        CHECK(MPI_Wait(&request, MPI_STATUS_IGNORE) == MPI_SUCCESS);
        CHECK(MPI_Barrier(copy) == MPI_SUCCESS);
        INSIST(MPI_Comm_free(&copy));
    });
}

CASE(groups_and_topologies) {
    prepare();
    fail_each_allocation([] {
        static const int zero = 0;
        static const int one = 1;
        with(
            MPI_Group_free, [](MPI_Group* made) { return MPI_Comm_group(self, made); },
            [](MPI_Group own) {
                with(
                    MPI_Group_free,
                    [&](MPI_Group* made) { return MPI_Group_union(own, own, made); },
                    [](MPI_Group) {});
                with(
                    MPI_Comm_free, [&](MPI_Comm* made) { return MPI_Comm_create(self, own, made); },
                    has_one_rank);
                with(
                    MPI_Comm_free,
                    [&](MPI_Comm* made) { return MPI_Comm_create_group(self, own, 0, made); },
                    has_one_rank);
            });
        with(
            MPI_Comm_free,
            [](MPI_Comm* made) { return MPI_Cart_create(self, 1, &one, &one, 0, made); },
            [](MPI_Comm ring) {
                CHECK(!SUCCEEDS(MPI_Neighbor_allgather(out.data(), 1, spaced, in.data(), 1, MPI_INT,
                                                       ring)) ||
                      in[1] == rank + 1);
                with(
                    MPI_Comm_free, [&](MPI_Comm* made) { return MPI_Cart_sub(ring, &one, made); },
                    has_one_rank);
            });
        with(
            MPI_Comm_free,
            [](MPI_Comm* made) { return MPI_Graph_create(self, 1, &one, &zero, 0, made); },
            has_one_rank);
        with(
            MPI_Comm_free,
            [](MPI_Comm* made) {
                return MPI_Dist_graph_create(self, 1, &zero, &one, &zero, &one, MPI_INFO_NULL, 0,
                                             made);
            },
            has_one_rank);
    });
}

CASE(datatypes_infos_and_attributes) {
    prepare();
    fail_each_allocation([] {
        static const std::array sizes{4, 4}, parts{2, 2}, starts{1, 1};
        with(
            MPI_Type_free,
            [](MPI_Datatype* made) {
                return MPI_Type_create_subarray(2, sizes.data(), parts.data(), starts.data(),
                                                MPI_ORDER_C, spaced, made);
            },
            [](MPI_Datatype type) {
                int position = 0;
                INSIST(MPI_Type_commit(&type));
                CHECK(!SUCCEEDS(MPI_Pack(out.data(), 1, type, in.data(), 99, &position, self)) ||
                      position == 16);
                with(
                    MPI_Type_free, [&](MPI_Datatype* made) { return MPI_Type_dup(type, made); },
                    [](MPI_Datatype) {});
            });
        with(MPI_Info_free, MPI_Info_create, [](MPI_Info info) {
            const bool is_set = SUCCEEDS(MPI_Info_set(info, "a key that is too long to lie inline",
                                                      "and a value that is as well"));
            int keys = 0;
            CHECK(MPI_Info_get_nkeys(info, &keys) == MPI_SUCCESS && keys == (is_set ? 1 : 0));
            with(
                MPI_Info_free, [&](MPI_Info* made) { return MPI_Info_dup(info, made); },
                [](MPI_Info) {});
        });
        with(
            MPI_Comm_free_keyval,
            [](int* made) {
                return MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, made,
                                              nullptr);
            },
            [](int key) {
                if (SUCCEEDS(MPI_Comm_set_attr(self, key, &rank))) {
                    with(
                        MPI_Comm_free, [](MPI_Comm* made) { return MPI_Comm_dup(self, made); },
                        has_one_rank);
                    INSIST(MPI_Comm_delete_attr(self, key));
                }
            });
    });
}

CASE(windows_and_files) {
    prepare();
    static const std::string name = "file" + std::to_string(rank);
    fail_each_allocation([] {
        void* base = nullptr;
        with(
            MPI_Win_free,
            [&](MPI_Win* made) { return MPI_Win_allocate(8, 1, MPI_INFO_NULL, self, &base, made); },
            [](MPI_Win) {});
        with(
            MPI_Win_free,
            [](MPI_Win* made) { return MPI_Win_create_dynamic(MPI_INFO_NULL, self, made); },
            [](MPI_Win win) {
                MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
                const bool is_attached = SUCCEEDS(MPI_Win_attach(win, in.data(), 8));
                CHECK((MPI_Win_detach(win, in.data()) == MPI_SUCCESS) == is_attached);
            });
    });
    fail_each_allocation([] {
        MPI_File file;
        if (!SUCCEEDS(MPI_File_open(self, name.c_str(), MPI_MODE_CREATE | MPI_MODE_RDWR,
                                    MPI_INFO_NULL, &file))) {
            return;
        }
        in[0] = 0;
        if (SUCCEEDS(MPI_File_set_view(file, 0, MPI_INT, spaced, "native", MPI_INFO_NULL)) &&
            SUCCEEDS(MPI_File_write_at_all(file, 0, out.data(), 4, spaced, MPI_STATUS_IGNORE)) &&
            SUCCEEDS(MPI_File_read_at(file, 0, in.data(), 4, MPI_INT, MPI_STATUS_IGNORE))) {
            CHECK(in[0] == rank + 1);
        }
        SUCCEEDS(MPI_File_close(&file));
        CHECK(file == MPI_FILE_NULL);
    });
}

int main(int argc, char** argv) {
    return run_case(argc, argv);
}
