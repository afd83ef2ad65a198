// Mistakes that only mpirun --check finds, and correct programs that look like them.
#include "check.h"

#include <array>

namespace {

std::array<int, 16> numbers;
std::array<int, 16> results;

MPI_Datatype pair_of(MPI_Datatype first, MPI_Datatype second) {
    const std::array lengths{1, 1};
    const std::array<MPI_Aint, 2> places{0, 8};
    const std::array types{first, second};
    MPI_Datatype pair = MPI_DATATYPE_NULL;
    MPI_Type_create_struct(2, lengths.data(), places.data(), types.data(), &pair);
    MPI_Type_commit(&pair);
    return pair;
}

void pass(int sent_count, MPI_Datatype sent, int room, MPI_Datatype expected) {
    if (rank == 0) {
        MPI_Send(numbers.data(), sent_count, sent, 1, 4, world);
    } else if (rank == 1) {
        MPI_Recv(results.data(), room, expected, MPI_ANY_SOURCE, MPI_ANY_TAG, world,
                 MPI_STATUS_IGNORE);
    }
}

} // namespace

CASE(root) {
    if (rank == 2) {
        MPI_Bcast(numbers.data(), 1, MPI_INT, 1, world); // odd root
    } else {
        MPI_Bcast(numbers.data(), 1, MPI_INT, 0, world); // usual root
    }
}

CASE(operation) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(numbers.data(), results.data(), 1, MPI_INT, rank == 2 ? MPI_MAX : MPI_SUM, world,
                   &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

CASE(short_block) {
    MPI_Gather(numbers.data(), rank == 2 ? 1 : 2, MPI_INT, results.data(), 2, MPI_INT, 0, world);
}

CASE(long_block) {
    MPI_Gather(numbers.data(), rank == 2 ? 3 : 2, MPI_INT, results.data(), 2, MPI_INT, 0, world);
}

CASE(block_type) {
    MPI_Allgather(numbers.data(), 1, rank == 2 ? MPI_FLOAT : MPI_INT, results.data(), 1, MPI_INT,
                  world);
}

CASE(message_type) {
    pass(2, MPI_INT, 2, MPI_FLOAT);
}

CASE(order_of_types) {
    pass(1, pair_of(MPI_INT, MPI_FLOAT), 1, pair_of(MPI_FLOAT, MPI_INT));
}

CASE(buffer_in_use) {
    std::array<MPI_Request, 2> requests{};
    MPI_Irecv(numbers.data(), 4, MPI_INT, rank, 0, world, requests.data());
    MPI_Isend(&numbers[3], 1, MPI_INT, rank, 0, world, &requests[1]);
    MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
}

CASE(request_left) {
    static MPI_Request request;
    MPI_Ibarrier(MPI_COMM_SELF, &request);
}

CASE(message_left) {
    if (rank == 0) {
        MPI_Send(numbers.data(), 1, MPI_INT, 1, 9, world);
    }
}

CASE(correct) {
    pass(1, MPI_2INT, 5, MPI_INT);
    pass(1, MPI_INT, 1, pair_of(MPI_INT, MPI_FLOAT));
    pass(8, MPI_PACKED, 1, MPI_DOUBLE);
    pass(0, MPI_INT, 1, MPI_FLOAT);
    MPI_Request sent = MPI_REQUEST_NULL;
    MPI_Isend(numbers.data(), 2, MPI_INT, 0, 1, MPI_COMM_SELF, &sent);
    MPI_Recv(numbers.data(), 2, MPI_INT, 0, 1, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    MPI_Wait(&sent, MPI_STATUS_IGNORE);

    // Even and odd elements, two sends from one buffer, and receives that end out of order.
    MPI_Datatype alternate = MPI_DATATYPE_NULL;
    MPI_Type_vector(4, 1, 2, MPI_INT, &alternate);
    MPI_Type_commit(&alternate);
    std::array<MPI_Request, 4> requests{};
    MPI_Recv_init(results.data(), 1, alternate, rank, 0, world, requests.data());
    MPI_Recv_init(&results[1], 1, alternate, rank, 0, world, &requests[1]);
    MPI_Send_init(numbers.data(), 4, MPI_INT, rank, 0, world, &requests[2]);
    MPI_Ssend_init(numbers.data(), 4, MPI_INT, rank, 0, world, &requests[3]);
    MPI_Type_free(&alternate);
    for (int round = 0; round < 3; round++) {
        MPI_Startall(4, requests.data());
        MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
        MPI_Waitall(4, requests.data(), MPI_STATUSES_IGNORE);
    }
}

int main(int argc, char** argv) {
    return run_case(argc, argv);
}
