// MPI_BOTTOM as each kind of buffer, with datatypes or displacements that hold addresses.
#include "check.h"

#include <array>
#include <climits>
#include <utility>

namespace {

using Ints = std::vector<int>;

MPI_Aint address_of(const void* object) {
    MPI_Aint address = 0;
    MPI_Get_address(object, &address);
    return address;
}

/// Each rank's.
std::vector<MPI_Aint> addresses_of(const void* object) {
    std::vector<MPI_Aint> all(size, address_of(object));
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_AINT, all.data(), 1, MPI_AINT, world);
    return all;
}

/// An element is `count` ints from `first` on, `stride` ints apart. The next element follows it.
MPI_Datatype at(const int* first, int count = 1, int stride = 1) {
    std::vector<MPI_Aint> places(count);
    for (int index = 0; index < count; index++) {
        places[index] = address_of(first + index * stride);
    }
    MPI_Datatype type;
    MPI_Type_create_hindexed_block(count, 1, places.data(), MPI_INT, &type);
    MPI_Type_commit(&type);
    return type;
}

/// Adds ints where the datatype has them, which must be one in each element.
void add(void* in, void* inout, int* count, MPI_Datatype* datatype) {
    MPI_Aint place = 0;
    MPI_Aint extent = 0;
    MPI_Type_get_extent(*datatype, &place, &extent);
    for (int index = 0; index < *count; index++, place += extent) {
        *reinterpret_cast<int*>(address_of(inout) + place) +=
            *reinterpret_cast<int*>(address_of(in) + place);
    }
}

Ints ranks() {
    return pattern(0, size);
}

/// A static program has these at addresses that an int can hold.
std::array<int, 64> low_out, low_in;

Ints displacements_of(const std::array<int, 64>& array, int unit) {
    CHECK(size <= std::ssize(array) && address_of(&array.back()) < INT_MAX);
    Ints displacements(size);
    for (int index = 0; index < size; index++) {
        displacements[index] = static_cast<int>(address_of(&array[index]) / unit);
    }
    return displacements;
}

} // namespace

CASE(messages_and_packing_take_the_bottom) {
    const Ints out{1, 2, 3};
    for (const int stride : {1, 2}) {
        Ints in(2);
        auto arrived = [&] { return std::exchange(in[0], 0) == 1 && in[1] == 1 + stride; };
        MPI_Datatype from = at(out.data(), 2, stride);
        MPI_Datatype to = at(in.data(), 2);
        MPI_Sendrecv(MPI_BOTTOM, 1, from, (rank + 1) % size, 0, MPI_BOTTOM, 1, to, MPI_ANY_SOURCE,
                     0, world, MPI_STATUS_IGNORE);
        CHECK(arrived());
        MPI_Request request;
        MPI_Message message;
        MPI_Ssend_init(MPI_BOTTOM, 1, from, 0, 0, MPI_COMM_SELF, &request);
        MPI_Start(&request);
        MPI_Mprobe(0, 0, MPI_COMM_SELF, &message, MPI_STATUS_IGNORE);
        MPI_Mrecv(MPI_BOTTOM, 1, to, &message, MPI_STATUS_IGNORE);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK(arrived());

        std::array<char, 8> packed{};
        int position = 0;
        MPI_Pack(MPI_BOTTOM, 1, from, packed.data(), 8, &position, world);
        MPI_Unpack(packed.data(), 8, &(position = 0), MPI_BOTTOM, 1, to, world);
        CHECK(arrived());
        const MPI_Aint end = address_of(packed.data()) + 8;
        MPI_Aint place = end - 8;
        MPI_Pack_external("external32", MPI_BOTTOM, 1, from, MPI_BOTTOM, end, &place);
        CHECK(place == end && packed[3] == 1);
        MPI_Unpack_external("external32", MPI_BOTTOM, end, &(place -= 8), MPI_BOTTOM, 1, to);
        CHECK(arrived());
    }
}

CASE(collectives_take_the_bottom_with_addresses_in_datatypes) {
    int own = rank;
    Ints all(size);
    Ints others(size);
    MPI_Gather(MPI_BOTTOM, 1, at(&own), MPI_BOTTOM, 1, at(all.data()), 0, world);
    MPI_Bcast(MPI_BOTTOM, size, at(all.data()), 0, world);
    CHECK(all == ranks());
    MPI_Alltoall(MPI_BOTTOM, 1, at(all.data()), MPI_BOTTOM, 1, at(others.data()), world);
    CHECK(others == Ints(size, rank));
    MPI_Allgather(MPI_BOTTOM, 1, at(&own), MPI_BOTTOM, 1, at(others.data()), world);
    MPI_Scatter(MPI_BOTTOM, 1, at(others.data()), MPI_BOTTOM, 1, at(&(own = -1)), 0, world);
    CHECK(others == ranks() && own == rank);

    MPI_Op own_sum;
    MPI_Op_create(add, 1, &own_sum);
    for (MPI_Op op : {MPI_SUM, own_sum}) {
        MPI_Allreduce(MPI_IN_PLACE, MPI_BOTTOM, 1, at(&(own = 1)), op, world);
        CHECK(own == size);
        MPI_Scan(MPI_IN_PLACE, MPI_BOTTOM, 1, at(&(own = 1)), op, world);
        CHECK(own == rank + 1);
        MPI_Reduce(rank == 0 ? MPI_IN_PLACE : MPI_BOTTOM, MPI_BOTTOM, 1, at(&(own = 1)), op, 0,
                   world);
        CHECK(own == (rank == 0 ? size : 1));
        std::iota(all.begin(), all.end(), 0);
        MPI_Reduce_scatter_block(MPI_IN_PLACE, MPI_BOTTOM, 1, at(all.data()), op, world);
        CHECK(all[0] == rank * size);
        std::array pair{3, 4};
        MPI_Reduce_local(MPI_BOTTOM, reinterpret_cast<void*>(sizeof(int)), 1, at(pair.data()), op);
        CHECK(pair[1] == 7);
    }
}

CASE(collectives_take_the_bottom_with_addresses_as_displacements) {
    const Ints ones(size, 1);
    const std::vector<MPI_Datatype> types(size, MPI_INT);
    const Ints from = displacements_of(low_out, sizeof(int));
    const Ints to = displacements_of(low_in, sizeof(int));
    auto take = [] {
        Ints got(low_in.begin(), low_in.begin() + size);
        low_in.fill(-1);
        return got;
    };
    low_out.fill(rank);
    MPI_Allgatherv(&rank, 1, MPI_INT, MPI_BOTTOM, ones.data(), to.data(), MPI_INT, world);
    CHECK(take() == ranks());
    MPI_Gatherv(&rank, 1, MPI_INT, MPI_BOTTOM, ones.data(), to.data(), MPI_INT, 0, world);
    CHECK(take() == (rank == 0 ? ranks() : Ints(size, -1)));
    MPI_Scatterv(MPI_BOTTOM, ones.data(), from.data(), MPI_INT, low_in.data(), 1, MPI_INT, size - 1,
                 world);
    CHECK(take()[0] == size - 1);
    MPI_Request request;
    MPI_Ialltoallv(MPI_BOTTOM, ones.data(), from.data(), MPI_INT, MPI_BOTTOM, ones.data(),
                   to.data(), MPI_INT, world, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(take() == ranks());
    MPI_Alltoallw(MPI_BOTTOM, ones.data(), displacements_of(low_out, 1).data(), types.data(),
                  MPI_BOTTOM, ones.data(), displacements_of(low_in, 1).data(), types.data(), world);
    CHECK(take() == ranks());

    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    CHECK(MPI_Allgatherv(&rank, 1, MPI_INT, nullptr, ones.data(), ones.data(), MPI_INT,
                         MPI_COMM_SELF) == MPI_ERR_BUFFER);
}

CASE(neighbours_take_the_bottom_and_a_missing_one_needs_no_address) {
    const int is_periodic = 0;
    MPI_Comm line;
    MPI_Cart_create(world, 1, &size, &is_periodic, 0, &line);
    const std::array out{10 * rank, 10 * rank + 1};
    std::array in{-1, -1};
    const std::array exists{rank > 0, rank < size - 1};
    std::array<MPI_Aint, 2> from{};
    std::array<MPI_Aint, 2> to{};
    for (const int side : {0, 1}) {
        from[side] = exists[side] ? address_of(&out[side]) : 0;
        to[side] = exists[side] ? address_of(&in[side]) : 0;
    }
    const std::array ones{1, 1};
    const std::array types{MPI_INT, MPI_INT};
    MPI_Neighbor_alltoallw(MPI_BOTTOM, ones.data(), from.data(), types.data(), MPI_BOTTOM,
                           ones.data(), to.data(), types.data(), line);
    CHECK(in[0] == (exists[0] ? 10 * rank - 9 : -1) && in[1] == (exists[1] ? 10 * rank + 10 : -1));
}

CASE(one_sided_calls_take_the_bottom) {
    Ints cells(2);
    MPI_Win window;
    MPI_Win_create_dynamic(MPI_INFO_NULL, world, &window);
    MPI_Win_attach(window, cells.data(), 8);
    const int next = (rank + 1) % size;
    MPI_Datatype there = at(reinterpret_cast<int*>(addresses_of(cells.data())[next]), 2);
    const MPI_Aint bottom = address_of(MPI_BOTTOM);
    const Ints out{1, 2, 3};
    Ints in(3);
    MPI_Datatype from = at(out.data(), 2, 2);
    MPI_Win_fence(0, window);
    MPI_Put(MPI_BOTTOM, 1, from, next, bottom, 1, there, window);
    MPI_Win_fence(0, window);
    MPI_Accumulate(MPI_BOTTOM, 1, from, next, bottom, 1, there, MPI_SUM, window);
    MPI_Get_accumulate(MPI_BOTTOM, 1, from, MPI_BOTTOM, 1, at(in.data(), 2, 2), next, bottom, 1,
                       there, MPI_SUM, window);
    MPI_Win_fence(0, window);
    CHECK(in == (Ints{2, 0, 6}));
    MPI_Get(MPI_BOTTOM, 1, at(in.data(), 2), next, bottom, 1, there, window);
    MPI_Win_fence(0, window);
    CHECK(in == (Ints{3, 9, 6}));
    MPI_Win_free(&window);
}

CASE(a_window_may_begin_at_the_bottom) {
    std::array cells{rank, -1};
    MPI_Win window;
    MPI_Win_create(MPI_BOTTOM, address_of(&cells[1]) + 4, 1, MPI_INFO_NULL, world, &window);
    const int next = (rank + 1) % size;
    const MPI_Aint there = addresses_of(cells.data())[next];
    int got = -1;
    MPI_Win_fence(0, window);
    MPI_Get(&got, 1, MPI_INT, next, there, 1, MPI_INT, window);
    MPI_Put(&next, 1, MPI_INT, next, there + 4, 1, MPI_INT, window);
    MPI_Win_fence(0, window);
    CHECK(got == next && cells[1] == rank);
    MPI_Win_free(&window);
}

CASE(files_take_the_bottom) {
    MPI_File file;
    MPI_File_open(world, "bottom", MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                  MPI_INFO_NULL, &file);
    for (const char* representation : {"native", "external32"}) {
        const Ints out{rank, -1, representation[0]};
        Ints in(2);
        MPI_File_set_view(file, 8L * rank, MPI_INT, MPI_INT, representation, MPI_INFO_NULL);
        MPI_File_write_all(file, MPI_BOTTOM, 1, at(out.data(), 2, 2), MPI_STATUS_IGNORE);
        MPI_File_read_at(file, 0, MPI_BOTTOM, 1, at(in.data(), 2), MPI_STATUS_IGNORE);
        CHECK(in == (Ints{out[0], out[2]}));
    }
    MPI_File_close(&file);
}

int main(int argc, char** argv) {
    return run_case(argc, argv);
}
