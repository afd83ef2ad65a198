// Programs whose every call is known, for --profile and --trace.
#include <chrono>
#include <csignal>
#include <iostream>
#include <mpi.h>
#include <string_view>
#include <thread>
#include <vector>

namespace {

/// Rank 0 sends each other rank a short and a long message; the last rank dawdles first.
void hand_out(int rank, int size) {
    std::vector<char> data(100'000);
    if (rank == size - 1) {
        std::this_thread::sleep_for(std::chrono::milliseconds(300));
    }
    for (int other = 1; rank == 0 && other < size; other++) {
        MPI_Send(data.data(), 8, MPI_CHAR, other, 5, MPI_COMM_WORLD);
        MPI_Send(data.data(), 100'000, MPI_CHAR, other, 6, MPI_COMM_WORLD);
    }
    if (rank != 0) {
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Recv(data.data(), 8, MPI_CHAR, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
        MPI_Irecv(data.data(), 100'000, MPI_CHAR, 0, 6, MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

/// Rank 1 ends the job in some way, while rank 0 is in a call.
void leave_unfinished(int rank, int size, std::string_view ending) {
    for (int count = 0; count < 5000; count++) {
        MPI_Comm_size(MPI_COMM_WORLD, &size);
    }
    if (rank == 0) {
        MPI_Ssend(nullptr, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
    }
    MPI_Probe(0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    std::cout << "running" << std::endl;
    if (ending == "crash") {
        std::raise(SIGSEGV);
    } else if (ending == "deadlock") {
        MPI_Barrier(MPI_COMM_WORLD);
    }
    std::this_thread::sleep_for(std::chrono::seconds(100));
}

} // namespace

int main(int argc, char** argv) {
    const std::string_view play = argc > 1 ? argv[1] : "";
    int provided = 0;
    int rank = 0;
    int size = 0;
    MPI_Init_thread(&argc, &argv, play == "threads" ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE,
                    &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (play == "hand_out") {
        hand_out(rank, size);
    } else if (play == "threads") {
        std::thread(MPI_Barrier, MPI_COMM_WORLD).join();
    } else if (play == "chatter") {
        for (int call = 0; call < 260'000; call++) {
            MPI_Comm_size(MPI_COMM_WORLD, &size);
        }
    } else if (play == "file") {
        MPI_File file = MPI_FILE_NULL;
        MPI_File_open(MPI_COMM_SELF, "/dev/null", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
        MPI_File_close(&file);
        MPI_File_close(&file);
    } else if (play == "unfinished") {
        leave_unfinished(rank, size, argv[2]);
    } else if (play == "abort") {
        MPI_Abort(MPI_COMM_WORLD, 3);
    }
    return MPI_Finalize();
}
