// Ranks for a classic rank 0.
#include "check.h"

/// Takes a count, then that many elements, and sends those back with one added to each.
template <typename T> static void increment(MPI_Datatype datatype) {
    int count = 0;
    MPI_Recv(&count, 1, MPI_INT, 0, 5, world, MPI_STATUS_IGNORE);
    std::vector<T> values(count);
    MPI_Recv(values.data(), count, datatype, 0, MPI_ANY_TAG, world, MPI_STATUS_IGNORE);
    for (T& value : values) {
        value++;
    }
    MPI_Send(values.data(), count, datatype, 0, 9, world);
}

CASE(ints) {
    increment<int>(MPI_INT);
}

CASE(bytes) {
    increment<unsigned char>(MPI_UNSIGNED_CHAR);
}

CASE(crash) {
    std::abort();
}

CASE(leave) {
    std::exit(0);
}

/// Ranks 1 and 2 are on this node, and rank 3 is not. Rank 1 reports what it could reach.
CASE(reach) {
    MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
    int word = rank;
    MPI_Sendrecv_replace(&word, 1, MPI_INT, 3 - rank, 0, 3 - rank, 0, world, MPI_STATUS_IGNORE);
    if (rank == 1) {
        const std::vector<int> results{word, MPI_Barrier(world),
                                       MPI_Send(&word, 1, MPI_INT, 3, 0, world)};
        MPI_Send(results.data(), 3, MPI_INT, 0, 0, world);
    }
}

int main(int argc, char** argv) {
    return run_case(argc, argv);
}
