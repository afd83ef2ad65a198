// For two ranks or more.
#include "check.h"

#include <algorithm>
#include <array>
#include <malloc.h>
#include <unistd.h>

namespace {

/// Counts of ints on both sides of every limit between the protocols.
constexpr std::array counts{0,     1,     3,     10,    11,     1'018,  1'019,
                            2'048, 2'049, 4'088, 4'089, 20'000, 150'000};
constexpr int large = 50'000;

int next() {
    return (rank + 1) % size;
}
int previous() {
    return (rank + size - 1) % size;
}
int last() {
    return size - 1;
}

int count_of(const MPI_Status& status, MPI_Datatype datatype = MPI_INT) {
    int count = -1;
    MPI_Get_count(&status, datatype, &count);
    return count;
}

void send(const std::vector<int>& values, int to, int tag) {
    MPI_Send(values.data(), static_cast<int>(values.size()), MPI_INT, to, tag, world);
}

std::vector<int> receive(int from, int tag, int most = large) {
    std::vector<int> values(most);
    MPI_Status status;
    MPI_Recv(values.data(), most, MPI_INT, from, tag, world, &status);
    values.resize(count_of(status));
    return values;
}

} // namespace

CASE(every_mode_carries_every_size_around_a_ring) {
    std::vector<char> space(150'000 * sizeof(int) + MPI_BSEND_OVERHEAD);
    const std::array blocking{MPI_Send, MPI_Ssend, MPI_Rsend, MPI_Bsend};
    const std::array immediate{MPI_Isend, MPI_Issend, MPI_Irsend, MPI_Ibsend};
    for (size_t mode = 0; mode < 8; mode++) {
        for (int count : counts) {
            MPI_Buffer_attach(space.data(), static_cast<int>(space.size()));
            std::vector<int> in(count + 1, -1);
            const std::vector<int> out = pattern(rank + count, count);
            std::array<MPI_Request, 2> requests{MPI_REQUEST_NULL, MPI_REQUEST_NULL};
            std::array<MPI_Status, 2> statuses{};
            MPI_Irecv(in.data(), count + 1, MPI_INT, previous(), count, world, requests.data());
            MPI_Barrier(world);
            mode < 4 ? blocking[mode](out.data(), count, MPI_INT, next(), count, world)
                     : immediate[mode - 4](out.data(), count, MPI_INT, next(), count, world,
                                           &requests[1]);
            MPI_Waitall(2, requests.data(), statuses.data());
            CHECK(statuses[0].MPI_SOURCE == previous() && statuses[0].MPI_TAG == count);
            CHECK(count_of(statuses[0]) == count && in.back() == -1);
            in.pop_back();
            CHECK(in == pattern(previous() + count, count));
            void* detached = nullptr;
            int detached_size = 0;
            MPI_Buffer_detach(&detached, &detached_size);
            CHECK(detached == space.data() && detached_size == std::ssize(space));
        }
    }
}

CASE(short_messages_do_not_overtake_long_ones) {
    std::vector<std::vector<int>> messages;
    std::vector<MPI_Request> requests(rank == 0 ? 0 : 40);
    auto message = [](int from, int number) {
        return pattern(from + number, number % 4 == 0 ? 9'000 : number);
    };
    for (int number = 0; MPI_Request & request : requests) {
        const auto& out = messages.emplace_back(message(rank, number));
        MPI_Isend(out.data(), static_cast<int>(out.size()), MPI_INT, 0, number++ % 3, world,
                  &request);
    }
    MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
    std::vector<int> seen(size);
    for (int left = rank == 0 ? 40 * (size - 1) : 0; left > 0; left--) {
        MPI_Status status;
        MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, world, &status);
        const int number = seen[status.MPI_SOURCE]++;
        CHECK(status.MPI_TAG == number % 3);
        CHECK(receive(MPI_ANY_SOURCE, MPI_ANY_TAG, count_of(status)) ==
              message(status.MPI_SOURCE, number));
    }
}

CASE(tags_and_communicators_select_messages) {
    send({1}, next(), 1);
    send({2}, next(), 2'147'483'647);
    int own = 3;
    MPI_Send(&own, 1, MPI_INT, 0, 1, MPI_COMM_SELF);
    MPI_Barrier(world);
    CHECK(receive(MPI_ANY_SOURCE, 2'147'483'647) == std::vector{2});
    CHECK(receive(previous(), MPI_ANY_TAG) == std::vector{1});
    int flag = 1;
    MPI_Iprobe(MPI_ANY_SOURCE, 1, world, &flag, MPI_STATUS_IGNORE);
    MPI_Status status;
    own = 0;
    MPI_Recv(&own, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_SELF, &status);
    CHECK(flag == 0 && own == 3 && status.MPI_SOURCE == 0);
    CHECK(count_of(status, MPI_DOUBLE) == MPI_UNDEFINED && count_of(status, MPI_SHORT) == 2);
}

CASE(a_synchronous_send_waits_for_its_receive) {
    if (rank == 0) {
        MPI_Request request;
        MPI_Issend(nullptr, 0, MPI_INT, last(), 1, world, &request);
        send({}, last(), 2);
        receive(last(), 2); // By now the first message has long arrived.
        int done = 1;
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        CHECK(done == 0);
        send({}, last(), 3);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else if (rank == last()) {
        send(receive(0, 2), 0, 2);
        receive(0, 3);
        receive(0, 1);
    }
}

CASE(a_buffered_send_returns_before_its_receive) {
    std::vector<char> space(large * sizeof(int) + MPI_BSEND_OVERHEAD);
    MPI_Buffer_attach(space.data(), static_cast<int>(space.size()));
    std::vector<int> out = pattern(rank, large);
    MPI_Bsend(out.data(), large, MPI_INT, next(), 0, world);
    std::ranges::fill(out, 0);
    MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
    CHECK(MPI_Bsend(out.data(), 1, MPI_INT, next(), 0, world) == MPI_ERR_BUFFER);
    MPI_Barrier(world);
    CHECK(receive(previous(), 0) == pattern(previous(), large));
}

CASE(a_long_message_is_truncated_and_nothing_beyond_the_buffer_is_written) {
    MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
    for (int count : {8, large}) {
        for (int room : {0, count / 2}) {
            const std::vector<int> out = pattern(rank, count);
            std::vector<int> in(count, -1);
            MPI_Status status;
            CHECK(MPI_Sendrecv(out.data(), count, MPI_INT, next(), 5, in.data(), room, MPI_INT,
                               previous(), 5, world, &status) == MPI_ERR_TRUNCATE);
            std::vector<int> expected = pattern(previous(), room);
            expected.resize(count, -1);
            CHECK(in == expected && status.MPI_SOURCE == previous());
        }
    }
    std::array<int, 3> in{};
    std::array<MPI_Request, 3> requests{};
    std::array<MPI_Status, 3> statuses{};
    for (int index = 0; index < 3; index++) {
        MPI_Irecv(&in[index], 1, MPI_INT, previous(), index, world, &requests[index]);
        send(pattern(1, index == 1 ? 2 : 1), next(), index);
    }
    CHECK(MPI_Waitall(3, requests.data(), statuses.data()) == MPI_ERR_IN_STATUS);
    CHECK(statuses[0].MPI_ERROR == MPI_SUCCESS && statuses[1].MPI_ERROR == MPI_ERR_TRUNCATE &&
          statuses[2].MPI_ERROR == MPI_SUCCESS);
}

CASE(nobody_and_oneself_are_partners_too) {
    MPI_Status status;
    int word = 7;
    MPI_Sendrecv_replace(&word, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_PROC_NULL, 0, world, &status);
    CHECK(word == 7 && status.MPI_SOURCE == MPI_PROC_NULL && status.MPI_TAG == MPI_ANY_TAG &&
          count_of(status) == 0);
    MPI_Recv(nullptr, 0, MPI_DATATYPE_NULL, MPI_PROC_NULL, 0, world, &status); // No type is needed.
    CHECK(status.MPI_SOURCE == MPI_PROC_NULL);
    int flag = 0;
    MPI_Iprobe(MPI_PROC_NULL, 0, world, &flag, &status);
    CHECK(flag == 1 && status.MPI_SOURCE == MPI_PROC_NULL);
    for (int count : counts) {
        std::vector<int> values = pattern(rank, count);
        MPI_Request request;
        MPI_Isend(values.data(), count, MPI_INT, rank, 0, world, &request);
        CHECK(receive(rank, 0, count) == values);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Sendrecv_replace(values.data(), count, MPI_INT, next(), 1, previous(), 1, world,
                             &status);
        CHECK(values == pattern(previous(), count));
    }
}

CASE(the_wait_and_test_families_complete_what_is_ready) {
    std::array<int, 4> in{};
    std::array<MPI_Request, 4> requests{};
    std::array<MPI_Status, 4> statuses{};
    std::array<int, 4> indices{};
    int index = 0;
    int flag = 0;
    int count = 0;
    for (int tag = 0; tag < 4; tag++) {
        MPI_Irecv(&in[tag], 1, MPI_INT, previous(), tag, world, &requests[tag]);
    }
    auto release = [](int tag) {
        MPI_Barrier(world);
        send({tag + 10}, next(), tag);
    };
    MPI_Testany(4, requests.data(), &index, &flag, statuses.data());
    MPI_Testsome(4, requests.data(), &count, indices.data(), statuses.data());
    CHECK(flag == 0 && index == MPI_UNDEFINED && count == 0);
    release(2);
    MPI_Waitany(4, requests.data(), &index, statuses.data());
    CHECK(index == 2 && in[2] == 12 && requests[2] == MPI_REQUEST_NULL && statuses[0].MPI_TAG == 2);
    release(3);
    MPI_Waitsome(4, requests.data(), &count, indices.data(), statuses.data());
    CHECK(count == 1 && indices[0] == 3 && statuses[0].MPI_TAG == 3);
    release(0);
    for (flag = 0; flag == 0;) {
        MPI_Request_get_status(requests[0], &flag, statuses.data());
    }
    MPI_Testall(4, requests.data(), &flag, statuses.data());
    CHECK(flag == 0 && requests[0] != MPI_REQUEST_NULL);
    release(1);
    while (flag == 0) {
        MPI_Testall(4, requests.data(), &flag, statuses.data());
    }
    CHECK(in == (std::array{10, 11, 12, 13}) && statuses[1].MPI_TAG == 1);
    CHECK(statuses[2].MPI_SOURCE == MPI_ANY_SOURCE && count_of(statuses[2]) == 0);
    MPI_Waitany(4, requests.data(), &index, statuses.data());
    MPI_Waitsome(4, requests.data(), &count, indices.data(), statuses.data());
    CHECK(index == MPI_UNDEFINED && count == MPI_UNDEFINED);
}

CASE(ranks_that_flood_each_other_do_not_block) {
    for (int number = 0; number < 2'000; number++) {
        send(pattern(number, 50), next(), 0);
    }
    for (int number = 0; number < 2'000; number++) {
        CHECK(receive(previous(), 0, 50) == pattern(number, 50));
    }
}

/// Rank 1 sends to rank 0 until rank 2's synchronous send to rank 0 is complete.
/// The receiver is slow, so no sender's ring is ever empty. Run it with more than 17 ranks too.
CASE(a_steady_stream_shuts_out_no_other_sender) {
    constexpr int enough = 300; // More than a ring holds.
    const std::vector<int> message(64);
    if (rank != 0) {
        for (int told = 0; told == 0; MPI_Iprobe(0, 0, world, &told, MPI_STATUS_IGNORE)) {
            send(message, 0, 0);
        }
        receive(0, 0);
        send({}, 0, 0);
        return;
    }
    std::vector<int> heard(size);
    auto take_any = [in = message]() mutable {
        MPI_Status status;
        MPI_Recv(in.data(), 64, MPI_INT, MPI_ANY_SOURCE, 0, world, &status);
        return status;
    };
    for (int waiting = size - 1; waiting > 0;) {
        waiting -= ++heard[take_any().MPI_SOURCE] == enough ? 1 : 0;
        for (const double end = MPI_Wtime() + 100e-6; MPI_Wtime() < end;) {
        }
    }
    for (int other = 1; other < size; other++) {
        send({}, other, 0);
    }
    for (int running = size - 1; running > 0;) {
        running -= count_of(take_any()) == 0 ? 1 : 0;
    }
}

CASE(a_stream_that_is_received_by_name_shuts_out_no_other_sender) {
    int going = 1;
    if (rank == 0) {
        MPI_Request request;
        MPI_Irecv(nullptr, 0, MPI_INT, 2, 0, world, &request);
        while (going != 0) {
            MPI_Recv(&going, 1, MPI_INT, 1, 0, world, MPI_STATUS_IGNORE);
        }
        MPI_Test(&request, &going, MPI_STATUS_IGNORE);
        CHECK(going == 1);
    } else if (rank == 1) {
        for (int told = 0; going != 0;) {
            MPI_Iprobe(2, 0, world, &told, MPI_STATUS_IGNORE);
            MPI_Send(&(going = 1 - told), 1, MPI_INT, 0, 0, world);
        }
        receive(2, 0);
    } else if (rank == 2) {
        MPI_Ssend(nullptr, 0, MPI_INT, 0, 0, world);
        send({}, 1, 0);
    }
}

/// The first round may reach a receiver before it finalizes, and the second comes after.
CASE(a_send_is_cancelled_though_its_receiver_only_finalizes) {
    const std::vector<int> out(large);
    for (int turn = 0; rank == 0 && turn < 2 * last(); turn++) {
        std::array<MPI_Request, 2> requests{};
        MPI_Issend(out.data(), 1, MPI_INT, 1 + turn % last(), 0, world, requests.data());
        MPI_Isend(out.data(), large, MPI_INT, 1 + turn % last(), 0, world, &requests[1]);
        for (MPI_Request& request : requests) {
            MPI_Status status;
            int is_cancelled = 0;
            MPI_Cancel(&request);
            MPI_Wait(&request, &status);
            MPI_Test_cancelled(&status, &is_cancelled);
            CHECK(is_cancelled);
        }
    }
}

CASE(a_send_that_was_received_is_not_cancelled_though_its_receiver_has_finalized) {
    if (rank == last()) {
        MPI_Request request;
        MPI_Irecv(nullptr, 0, MPI_INT, 0, 0, world, &request);
        send({}, 0, 1);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else if (rank == 0) {
        MPI_Request request;
        MPI_Status status;
        int is_cancelled = 1;
        receive(last(), 1);
        MPI_Issend(nullptr, 0, MPI_INT, last(), 0, world, &request);
        usleep(300'000);
        MPI_Cancel(&request);
        MPI_Wait(&request, &status);
        MPI_Test_cancelled(&status, &is_cancelled);
        CHECK(!is_cancelled);
    }
}

CASE(what_a_rank_sent_before_it_ended_is_delivered) {
    static const std::vector<int> out = pattern(1, large);
    if (rank == last()) {
        MPI_Request request;
        MPI_Isend(out.data(), large, MPI_INT, 0, 1, world, &request);
        MPI_Request_free(&request);
        for (int number = 0; number < 100; number++) {
            send({number}, 0, 0);
        }
    } else if (rank == 0) {
        CHECK(receive(last(), 1) == out);
        usleep(300'000);
        for (int number = 0; number < 100; number++) {
            CHECK(receive(last(), 0) == std::vector{number});
        }
    }
}

/// Rank 0 has to take all that arrives while it waits for the last message.
CASE(unmatched_data_stays_within_its_budget) {
    constexpr int messages = 6'000; // 23 MiB
    if (rank == last()) {
        const std::vector<int> out = pattern(0, 1'000 + messages);
        std::vector<MPI_Request> requests(messages);
        for (int number = 0; number < messages; number++) {
            MPI_Isend(&out[number], 1'000, MPI_INT, 0, 0, world, &requests[number]);
        }
        send({}, 0, 1);
        MPI_Waitall(messages, requests.data(), MPI_STATUSES_IGNORE);
    } else if (rank == 0) {
        receive(last(), 1);
        CHECK(mallinfo2().uordblks < 18 << 20);
        for (int number = 0; number < messages; number++) {
            CHECK(receive(last(), 0, 1'000).at(999) == number + 999);
        }
    }
}

/// Both go on in MPI_Finalize.
CASE(a_freed_receive_takes_a_late_message_and_may_stay_unmatched) {
    static std::vector<int> late(10'000);
    static int never = 0;
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == 0) {
        MPI_Irecv(late.data(), 10'000, MPI_INT, size - 1, 1, world, &request);
        MPI_Request_free(&request);
        std::atexit([] { CHECK(late == pattern(7, 10'000)); });
    }
    if (rank % 2 == 0) {
        MPI_Irecv(&never, 1, MPI_INT, MPI_ANY_SOURCE, 2, world, &request);
        MPI_Request_free(&request);
    }
    MPI_Barrier(world);
    if (rank == size - 1) {
        usleep(100'000);
        MPI_Send(pattern(7, 10'000).data(), 10'000, MPI_INT, 0, 1, world);
    }
}

int main(int argc, char** argv) {
    return run_case(argc, argv);
}
