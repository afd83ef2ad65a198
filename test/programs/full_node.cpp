// Rank 0 takes all the memory of its node, and the job must go on.
#include "check.h"

#include <algorithm>
#include <array>
#include <span>
#include <unistd.h>

namespace {

void* hoard = nullptr; // Each block begins with the address of the one before.

void take_all_memory() {
    for (size_t bytes = 1 << 20; bytes >= sizeof hoard; bytes /= 2) {
        while (void* block = std::malloc(bytes)) {
            *static_cast<void**>(block) = hoard;
            hoard = block;
        }
    }
}

void give_memory_back() {
    while (void* block = hoard) {
        hoard = *static_cast<void**>(block);
        std::free(block);
    }
}

/// No other rank goes on before the node is full.
void fill_node() {
    MPI_Barrier(world);
    if (rank == 0) {
        take_all_memory();
    }
    MPI_Barrier(world);
}

constexpr int eager = 4'096; // In ints: the longest that goes at once between nodes.
std::array<int, eager> block;

void send_blocks(int count, int length) {
    for (int number = 0; number < count; number++) {
        block.fill(rank * count + number);
        MPI_Send(block.data(), length, MPI_INT, 0, 0, world);
    }
}

/// All send far more than the node could hold, to a rank that is asleep at first.
void incast(bool takes_any, int length) {
    constexpr int count = 32;
    std::vector<int> taken(size);
    fill_node();
    if (rank != 0) {
        send_blocks(count, length);
        return;
    }
    sleep(1);
    for (int left = count * (size - 1) - 1; left >= 0; left--) {
        MPI_Status status;
        MPI_Recv(block.data(), length, MPI_INT, takes_any ? MPI_ANY_SOURCE : 1 + left / count, 0,
                 world, &status);
        const int from = status.MPI_SOURCE;
        CHECK(block[0] == from * count + taken[from]++ && block[length - 1] == block[0]);
    }
}

[[gnu::noinline]] void receive_on_a_painted_stack() {
    std::array<volatile char, 32'768> paint;
    std::fill(paint.begin(), paint.end(), 'p');
    for (int from = 1; from < size; from++) {
        MPI_Recv(nullptr, 0, MPI_INT, from, 0, world, MPI_STATUS_IGNORE);
    }
    CHECK(std::all_of(paint.begin(), paint.end(), [](char each) { return each == 'p'; }));
}

/// Rank 1 sends more than rank 0 can hold, which wants the last of it first.
void overtake_too_much(int seconds_until_memory_is_back) {
    static std::array<MPI_Request, 4'000> requests;
    for (MPI_Request& request : rank == 1 ? std::span(requests) : std::span<MPI_Request>()) {
        MPI_Send_init(block.data(), 100, MPI_INT, 0, 0, world, &request);
    }
    MPI_Barrier(world);
    if (rank == 2) {
        take_all_memory();
    }
    MPI_Barrier(world);
    if (rank == 0) {
        MPI_Recv(nullptr, 0, MPI_INT, 1, 1, world, MPI_STATUS_IGNORE);
        for (size_t count = 0; count < requests.size(); count++) {
            MPI_Recv(block.data(), 100, MPI_INT, 1, 0, world, MPI_STATUS_IGNORE);
        }
    } else if (rank == 1) {
        MPI_Startall(requests.size(), requests.data());
        MPI_Send(nullptr, 0, MPI_INT, 0, 1, world);
        MPI_Waitall(requests.size(), requests.data(), MPI_STATUSES_IGNORE);
    } else if (seconds_until_memory_is_back > 0) {
        sleep(seconds_until_memory_is_back);
        give_memory_back();
    }
    MPI_Barrier(world);
}

} // namespace

CASE(senders_wait_for_a_receiver_that_takes_any) {
    incast(true, eager);
}

CASE(senders_wait_for_a_receiver_that_takes_the_last_rank_first) {
    incast(false, eager);
}

CASE(senders_of_short_messages_wait_too) {
    incast(false, 250);
}

/// On one node most of these pairs have no ring yet.
CASE(every_rank_reaches_every_other) {
    fill_node();
    for (int distance = 0; distance < size; distance++) {
        const int from = (rank + size - distance) % size;
        for (const int length : {1, eager}) {
            block.fill(rank);
            static std::array<int, eager> in;
            MPI_Sendrecv(block.data(), length, MPI_INT, (rank + distance) % size, 0, in.data(),
                         length, MPI_INT, from, 0, world, MPI_STATUS_IGNORE);
            CHECK(in[0] == from && in[length - 1] == from);
        }
    }
    MPI_Barrier(world);
}

/// The senders stream into the proxy of a rank that has accepted, and then sleeps.
CASE(long_messages_wait_for_room_in_the_proxy) {
    constexpr int length = 200'000;
    const std::vector<int> own = pattern(rank, length);
    std::vector<int> all(rank == 0 ? size * length : 0);
    std::vector<MPI_Request> requests(size, MPI_REQUEST_NULL);
    for (int from = 1; from < size && rank == 0; from++) {
        MPI_Recv_init(&all[static_cast<size_t>(from) * length], length, MPI_INT, from, 0, world,
                      &requests[from]);
    }
    if (rank != 0) {
        MPI_Isend(own.data(), length, MPI_INT, 0, 0, world, requests.data());
    }
    for (int from = 1; from < size && rank == 0; from++) {
        MPI_Probe(from, 0, world, MPI_STATUS_IGNORE);
    }
    fill_node();
    if (rank == 0) {
        MPI_Startall(size - 1, &requests[1]);
        sleep(4);
    }
    MPI_Waitall(size, requests.data(), MPI_STATUSES_IGNORE);
    for (size_t index = length; index < all.size(); index++) {
        CHECK(all[index] == static_cast<int>(index / length * 1'000'003 + index % length));
    }
}

CASE(a_gather_that_fails_leaves_no_receive_behind) {
    static std::array<int, 128> all;
    MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
    fill_node();
    const int result = MPI_Gather(&rank, 1, MPI_INT, all.data(), 1, MPI_INT, 0, world);
    CHECK(result == (rank == 0 ? MPI_ERR_NO_MEM : MPI_SUCCESS));
    give_memory_back();
    rank == 0 ? receive_on_a_painted_stack() : (void)MPI_Send(nullptr, 0, MPI_INT, 0, 0, world);
    CHECK(MPI_Gather(&rank, 1, MPI_INT, all.data(), 1, MPI_INT, 0, world) == MPI_SUCCESS);
    CHECK(rank != 0 || all[size - 1] == size - 1);
}

PART(memory_comes_back) {
    overtake_too_much(3);
}

PART(memory_never_comes_back) {
    overtake_too_much(0);
}

int main(int argc, char** argv) {
    return run_case(argc, argv);
}
