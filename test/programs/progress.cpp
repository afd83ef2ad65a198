// Calls that a program may poll with must advance its other operations. For two ranks on one node.
#include "check.h"

#include <array>
#include <functional>
#include <unistd.h>

namespace {

/// Rank 0 makes only this call, until rank 1 has seen a synchronous send to it complete.
void poll_with(const std::function<void(MPI_Win)>& call) {
    struct Flags {
        volatile int is_polling, has_sent;
    }* flags = nullptr;
    MPI_Win win;
    MPI_Aint bytes = 0;
    int unit = 0;
    MPI_Win_allocate_shared(sizeof(Flags), 1, MPI_INFO_NULL, world, &flags, &win);
    MPI_Win_shared_query(win, 0, &bytes, &unit, &flags);
    if (rank == 0) {
        flags->is_polling = 0;
        flags->has_sent = 0;
    }
    MPI_Barrier(world);
    MPI_Win_lock_all(0, win);
    if (rank == 0) {
        MPI_Request request;
        MPI_Irecv(nullptr, 0, MPI_INT, 1, 0, world, &request);
        for (flags->is_polling = 1; flags->has_sent == 0;) {
            call(win);
        }
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        while (flags->is_polling == 0) {
            usleep(1'000);
        }
        MPI_Ssend(nullptr, 0, MPI_INT, 0, 0, world);
        flags->has_sent = 1;
    }
    MPI_Win_unlock_all(win);
    MPI_Win_free(&win);
}

MPI_Request* complete_request() {
    static MPI_Request request;
    MPI_Isend(nullptr, 0, MPI_INT, MPI_PROC_NULL, 0, world, &request);
    return &request;
}

int number;
int index_found;

} // namespace

CASE(calls_that_find_their_request_complete) {
    poll_with([](MPI_Win) { MPI_Wait(complete_request(), MPI_STATUS_IGNORE); });
    poll_with([](MPI_Win) { MPI_Test(complete_request(), &number, MPI_STATUS_IGNORE); });
    poll_with([](MPI_Win) { MPI_Waitall(1, complete_request(), MPI_STATUSES_IGNORE); });
    poll_with([](MPI_Win) { MPI_Waitany(1, complete_request(), &number, MPI_STATUS_IGNORE); });
    poll_with(
        [](MPI_Win) { MPI_Testsome(0, nullptr, &number, &index_found, MPI_STATUSES_IGNORE); });
    poll_with(
        [](MPI_Win) { MPI_Request_get_status(MPI_REQUEST_NULL, &number, MPI_STATUS_IGNORE); });
}

CASE(a_probe_that_finds_its_message) {
    MPI_Send(nullptr, 0, MPI_INT, rank, 1, world);
    MPI_Probe(rank, 1, world, MPI_STATUS_IGNORE);
    poll_with([](MPI_Win) { MPI_Iprobe(rank, 1, world, &number, MPI_STATUS_IGNORE); });
}

CASE(a_collective_of_one) {
    poll_with([](MPI_Win) { MPI_Barrier(MPI_COMM_SELF); });
}

CASE(reading_a_window) {
    poll_with([](MPI_Win win) { MPI_Get(&number, 1, MPI_INT, 0, 0, 1, MPI_INT, win); });
    poll_with(
        [](MPI_Win win) { MPI_Fetch_and_op(nullptr, &number, MPI_INT, 0, 0, MPI_NO_OP, win); });
    poll_with([](MPI_Win win) {
        MPI_Request request;
        MPI_Rget_accumulate(nullptr, 0, MPI_INT, &number, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_NO_OP,
                            win, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    });
}

CASE(reading_a_file) {
    MPI_File file;
    MPI_File_open(world, "flag", MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                  MPI_INFO_NULL, &file);
    poll_with([&](MPI_Win) { MPI_File_read_at(file, 0, &number, 1, MPI_INT, MPI_STATUS_IGNORE); });
    MPI_File_close(&file);
}

CASE(waitany_takes_complete_requests_in_turn) {
    std::array<MPI_Request, 5> requests{};
    for (MPI_Request& request : requests) {
        request = *complete_request();
    }
    for (int turn = 0; turn < 10; turn++) {
        MPI_Waitany(requests.size(), requests.data(), &number, MPI_STATUS_IGNORE);
        CHECK(number == turn % 5);
        requests[number] = *complete_request();
    }
    MPI_Waitall(requests.size(), requests.data(), MPI_STATUSES_IGNORE);
}

CASE(waitany_searches_new_requests_from_the_first) {
    std::array<MPI_Request, 5> requests{};
    for (int round = 0; round < 3; round++) {
        for (MPI_Request& request : requests) {
            request = *complete_request();
        }
        MPI_Waitany(requests.size(), requests.data(), &number, MPI_STATUS_IGNORE);
        CHECK(number == 0);
        MPI_Waitall(requests.size(), requests.data(), MPI_STATUSES_IGNORE);
    }
}

CASE(a_blocking_collective_may_pass_a_non_blocking_one) {
    std::array sums{1, 10};
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == 0) {
        MPI_Iallreduce(MPI_IN_PLACE, sums.data(), 1, MPI_INT, MPI_SUM, world, &request);
    }
    MPI_Allreduce(MPI_IN_PLACE, &sums[1], 1, MPI_INT, MPI_SUM, world);
    if (rank != 0) {
        MPI_Iallreduce(MPI_IN_PLACE, sums.data(), 1, MPI_INT, MPI_SUM, world, &request);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(sums == (std::array{size, 10 * size}));
}

/// If each step looked at all of them, this would take hours.
PART(very_many_collectives_are_under_way) {
    constexpr int count = 100'000;
    std::vector<int> values = pattern(0, count);
    std::vector<MPI_Request> requests(count);
    for (int index = 0; index < count; index++) {
        MPI_Iallreduce(MPI_IN_PLACE, &values[index], 1, MPI_INT, MPI_SUM, world, &requests[index]);
    }
    MPI_Waitall(count, requests.data(), MPI_STATUSES_IGNORE);
    for (int index = 0; index < count; index++) {
        CHECK(values[index] == index * size);
    }
}

int main(int argc, char** argv) {
    return run_case(argc, argv);
}
