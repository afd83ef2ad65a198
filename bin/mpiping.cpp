// Rank 0 pings each other rank in turn. The exchange is that of FreeNOS's mpiping, so its host
// program can be rank 0.
#include <cstdio>
#include <mpi.h>

namespace {

constexpr int ping = static_cast<int>(0xaabbccdd);
constexpr int pong = 0x12345678;

bool receive(int expected, int from) {
    int word = 0;
    MPI_Recv(&word, 1, MPI_INT, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (word != expected) {
        std::fprintf(stderr, "mpiping: rank %d sent %#x, not %#x\n", from, word, expected);
    }
    return word == expected;
}

bool ping_all(int size) {
    bool all_well = true;
    for (int rank = 1; rank < size; rank++) {
        const double start = MPI_Wtime();
        MPI_Send(&ping, 1, MPI_INT, rank, 0, MPI_COMM_WORLD);
        if (receive(pong, rank)) {
            std::printf("rank %d answered in %.0f us\n", rank, (MPI_Wtime() - start) * 1e6);
        } else {
            all_well = false;
        }
    }
    if (size == 1) {
        std::puts("there is no other rank to ping");
    }
    return all_well;
}

/// A wrong ping gets a wrong pong, so that rank 0 is not left waiting.
bool answer() {
    const bool was_ping = receive(ping, 0);
    const int reply = was_ping ? pong : 0;
    MPI_Send(&reply, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    return was_ping;
}

} // namespace

int main(int argc, char** argv) {
    int rank = 0;
    int size = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const bool all_well = rank == 0 ? ping_all(size) : answer();
    MPI_Finalize();
    return all_well ? 0 : 1;
}
