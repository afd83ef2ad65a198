// Partitioned sends and receives, around a ring.
#include "check.h"

#include <algorithm>
#include <random>
#include <thread>

namespace {

int next_rank() {
    return (rank + 1) % size;
}

int previous_rank() {
    return (rank + size - 1) % size;
}

struct Ring {
    Ring(int count, int sent_parts, int received_parts) : out(count), in(count) {
        MPI_Psend_init(out.data(), sent_parts, count / sent_parts, MPI_INT, next_rank(), 7, world,
                       MPI_INFO_NULL, &send);
        MPI_Precv_init(in.data(), received_parts, count / received_parts, MPI_INT, previous_rank(),
                       7, world, MPI_INFO_NULL, &receive);
    }
    Ring(const Ring&) = delete;
    Ring& operator=(const Ring&) = delete;
    ~Ring() {
        MPI_Request_free(&send);
        MPI_Request_free(&receive);
    }

    void start() {
        std::ranges::copy(pattern(++round * size + rank, out.size()), out.begin());
        MPI_Start(&send);
        MPI_Start(&receive);
    }
    bool has_arrived(int partition) const {
        int flag = 0;
        MPI_Parrived(receive, partition, &flag);
        return flag != 0;
    }
    std::vector<int> expected() const { return pattern(round * size + previous_rank(), in.size()); }
    void finish() {
        MPI_Status status;
        MPI_Wait(&receive, &status);
        MPI_Wait(&send, MPI_STATUS_IGNORE);
        int count = 0;
        MPI_Get_count(&status, MPI_INT, &count);
        CHECK(status.MPI_SOURCE == previous_rank() && status.MPI_TAG == 7 &&
              count == std::ssize(in));
        CHECK(in == expected());
    }

    std::vector<int> out, in;
    MPI_Request send = MPI_REQUEST_NULL;
    MPI_Request receive = MPI_REQUEST_NULL;
    int round = 0;
};

} // namespace

CASE(partitions_of_any_size_arrive_in_any_order) {
    std::mt19937 random(rank);
    for (const auto& [count, sent, received] : {std::tuple{0, 3, 2},
                                                {6, 1, 1},
                                                {561, 17, 33},
                                                {561, 33, 17},
                                                {120'000, 4, 6},
                                                {6'000, 3'000, 2}}) {
        Ring ring(count, sent, received);
        std::vector<int> order(sent);
        std::iota(order.begin(), order.end(), 0);
        for (int round = 0; round < 2; round++) {
            std::ranges::shuffle(order, random);
            ring.start();
            round == 0 ? MPI_Pready_list(sent, order.data(), ring.send)
                       : MPI_Pready_range(0, sent - 1, ring.send);
            ring.finish();
        }
    }
}

CASE(a_partition_leaves_when_it_is_ready) {
    for (const int count : {12, 120'000}) {
        Ring ring(count, 4, 2);
        ring.start();
        MPI_Pready_range(1, 3, ring.send);
        while (!ring.has_arrived(1)) {
        }
        CHECK(!ring.has_arrived(0) && ring.in.back() == ring.expected().back());
        MPI_Barrier(world);
        MPI_Pready(0, ring.send);
        ring.finish();
        CHECK(ring.has_arrived(0));
    }
}

CASE(threads_make_their_own_partitions_ready) {
    Ring ring(80'000, 8, 4);
    for (int round = 0; round < 3; round++) {
        ring.start();
        std::vector<std::jthread> threads;
        threads.reserve(4);
        for (int own = 0; own < 4; own++) {
            threads.emplace_back(
                [&ring, own] { MPI_Pready(own, ring.send), MPI_Pready(7 - own, ring.send); });
        }
        ring.finish();
    }
}

CASE(partitioned_requests_match_in_the_order_of_their_making_and_nothing_else) {
    { const Ring never_started(4, 2, 2); }
    Ring first(4, 2, 1);
    Ring second(6, 2, 3);
    second.round = 5;
    int found = 0;
    for (Ring* ring : {&second, &first}) {
        ring->start();
        MPI_Pready_range(0, 1, ring->send);
        MPI_Barrier(world);
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, world, &found, MPI_STATUS_IGNORE);
        CHECK(!found);
    }
    first.finish();
    second.finish();
}

CASE(partitions_may_have_gaps_or_go_to_nobody) {
    MPI_Datatype spaced = MPI_DATATYPE_NULL;
    MPI_Type_create_resized(MPI_INT, 0, 8, &spaced);
    MPI_Type_commit(&spaced);
    const std::vector<int> out = pattern(rank, 12);
    std::vector<int> in(12, -1);
    MPI_Request requests[2];
    MPI_Psend_init(out.data(), 3, 2, spaced, rank + 1 < size ? rank + 1 : MPI_PROC_NULL, 0, world,
                   MPI_INFO_NULL, &requests[0]);
    MPI_Precv_init(in.data(), 2, 3, spaced, rank > 0 ? rank - 1 : MPI_PROC_NULL, 0, world,
                   MPI_INFO_NULL, &requests[1]);
    MPI_Type_free(&spaced);
    MPI_Startall(2, requests);
    MPI_Pready_range(0, 2, requests[0]);
    MPI_Status statuses[2];
    MPI_Waitall(2, requests, statuses);
    CHECK(statuses[1].MPI_SOURCE == (rank > 0 ? rank - 1 : MPI_PROC_NULL));
    for (int index = 0; index < 12; index++) {
        CHECK(in[index] == (rank > 0 && index % 2 == 0 ? pattern(rank - 1, 12)[index] : -1));
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

CASE(wrong_partitions_are_errors_that_lose_nothing) {
    MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
    Ring ring(4, 2, 2);
    int flag = 0;
    MPI_Request request = MPI_REQUEST_NULL;
    CHECK(MPI_Precv_init(&flag, 1, 1, MPI_INT, MPI_ANY_SOURCE, 0, world, MPI_INFO_NULL, &request) ==
          MPI_ERR_RANK);
    CHECK(MPI_Precv_init(&flag, 1, 1, MPI_INT, 0, MPI_ANY_TAG, world, MPI_INFO_NULL, &request) ==
          MPI_ERR_TAG);
    CHECK(MPI_Psend_init(&flag, -1, 1, MPI_INT, 0, 0, world, MPI_INFO_NULL, &request) ==
          MPI_ERR_ARG);
    CHECK(MPI_Pready(0, ring.send) == MPI_ERR_REQUEST);
    ring.start();
    CHECK(MPI_Start(&ring.send) == MPI_ERR_REQUEST &&
          MPI_Request_free(&ring.send) == MPI_ERR_REQUEST);
    CHECK(MPI_Cancel(&ring.receive) == MPI_ERR_REQUEST &&
          MPI_Pready(0, ring.receive) == MPI_ERR_REQUEST);
    CHECK(MPI_Pready(2, ring.send) == MPI_ERR_ARG &&
          MPI_Pready_range(0, 2, ring.send) == MPI_ERR_ARG);
    CHECK(MPI_Parrived(ring.receive, -1, &flag) == MPI_ERR_ARG &&
          MPI_Parrived(ring.send, 0, &flag) == MPI_ERR_REQUEST);
    CHECK(MPI_Pready(0, ring.send) == MPI_SUCCESS &&
          MPI_Pready_range(0, 0, ring.send) == MPI_ERR_ARG);
    MPI_Pready(1, ring.send);
    ring.finish();
}

#if MPI_VERSION >= 5
CASE(sides_of_different_sizes_are_an_error_of_the_receive) {
    MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
    for (const int room : {1, 3}) {
        const std::vector<int> out = pattern(1, 4);
        std::vector<int> in(6);
        MPI_Request requests[2];
        MPI_Psend_init_c(out.data(), 2, 2, MPI_INT, next_rank(), 0, world, MPI_INFO_NULL,
                         &requests[0]);
        MPI_Precv_init_c(in.data(), 2, room, MPI_INT, previous_rank(), 0, world, MPI_INFO_NULL,
                         &requests[1]);
        MPI_Startall(2, requests);
        MPI_Pready_range(0, 1, requests[0]);
        CHECK(MPI_Wait(&requests[1], MPI_STATUS_IGNORE) ==
              (room == 1 ? MPI_ERR_TRUNCATE : MPI_ERR_COUNT));
        CHECK(MPI_Wait(&requests[0], MPI_STATUS_IGNORE) == MPI_SUCCESS);
        CHECK(in[1] == out[1] && in[2] == (room == 1 ? 0 : out[2]));
        MPI_Request_free(&requests[0]);
        MPI_Request_free(&requests[1]);
    }
}
#endif

PART(forget_a_partition) {
    Ring ring(4, 4, 1);
    ring.start();
    MPI_Pready_range(0, rank == 0 ? 1 : 3, ring.send);
    ring.finish();
}

PART(name_a_wrong_partition) {
    Ring ring(4, 4, 1);
    ring.start();
    MPI_Pready(4, ring.send);
}

int main(int argc, char** argv) {
    return run_case(argc, argv);
}
