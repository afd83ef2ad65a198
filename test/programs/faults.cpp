// Programs that hang or crash, and some that only seem to hang. It is built with -g, and a test
// finds each line that a report must name by the word at its end.
#include "check.h"
#include "test_arch.h"

#include <array>
#include <cfenv>
#include <mutex>
#include <thread>
#include <unistd.h>

namespace {

int word;
volatile int zero = 0;

int next() {
    return (rank + 1) % size;
}

void announce() {
    MPI_Barrier(world);
    if (rank == 0) {
        std::puts("running");
    }
}

[[gnu::noinline]] int descend(int depth) { // NOLINT(misc-no-recursion)
    std::array<volatile char, 1024> frame{};
    return depth == 0 ? 0 : descend(depth - 1) + frame[depth % frame.size()]; // descend
}

[[gnu::always_inline]] inline void store(volatile int* place) {
    *place = 1; // store
}

[[gnu::noinline]] void use_a_huge_frame() {
    std::array<volatile char, 100 << 20> frame; // NOLINT(*-member-init)
    frame[zero] = 1;                            // huge
}

/// QEMU's x87 traps only at an `fwait`, which feraiseexcept has for an inexact result.
template <typename Float> void divide_by_zero() {
    feenableexcept(FE_DIVBYZERO);
    volatile Float value = 0;
    value = 1 / value;
    std::feraiseexcept(FE_INEXACT);
}

[[gnu::noinline]] void misbehave(const std::string& how) {
    if (how == "address") {
        store(reinterpret_cast<int*>(zero + 16L)); // address
    } else if (how == "instruction") {
        illegal_instruction(); // instruction
    } else if (how == "division") {
        zero = size / zero; // division
    } else if (how == "double") {
        divide_by_zero<double>();
    } else if (how == "long_double") {
        divide_by_zero<long double>();
    } else if (how == "abort") {
        std::abort(); // abort
    } else if (how == "call") {
        reinterpret_cast<void (*)()>(zero + 0L)(); // call
    } else if (how == "stack") {
        descend(1'000'000);
    } else if (how == "frame") {
        use_a_huge_frame(); // frame
    } else if (how == "thread") {
        std::thread([] { zero = descend(1'000'000); }).join();
    } else if (how == "argument") {
        MPI_Send(&word, 1, MPI_INT, 0, -5, world); // argument
    }
    zero = 0;
}

} // namespace

CASE(ring) {
    MPI_Recv(&word, 1, MPI_INT, next(), 7, world, MPI_STATUS_IGNORE); // ring
    zero = 0;
}

CASE(head_to_head) {
    const std::vector<int> data(100'000);
    MPI_Send(data.data(), 100'000, MPI_INT, next(), 3, world); // head_to_head
}

CASE(mismatch) {
    if (rank == 0) {
        MPI_Allreduce(MPI_IN_PLACE, &word, 1, MPI_INT, MPI_SUM, world); // allreduce
    } else {
        MPI_Barrier(world); // barrier
    }
    zero = 0;
}

CASE(wrong_tag) {
    MPI_Comm solver;
    MPI_Comm_dup(world, &solver);
    MPI_Comm_set_name(solver, "solver");
    if (rank == 0) {
        MPI_Request request;
        MPI_Irecv(&word, 1, MPI_INT, 1, 5, solver, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE); // wrong_tag
    } else {
        MPI_Send(&word, 1, MPI_INT, 0, 6, solver);
    }
}

CASE(threads_in_a_lock) {
    static std::mutex lock;
    const std::lock_guard held(lock);
    std::thread other([] {
        lock.lock(); // lock
        zero = 0;
    });
    MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, world, MPI_STATUS_IGNORE); // probe
    other.join();
}

/// The window is one that a thread of the library serves.
CASE(epochs) {
    MPI_Win window = MPI_WIN_NULL;
    MPI_Group group = MPI_GROUP_NULL;
    MPI_File file = MPI_FILE_NULL;
    MPI_File_open(world, "/dev/null", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
    MPI_Win_create(&word, sizeof word, 1, MPI_INFO_NULL, world, &window);
    MPI_Win_set_name(window, "halo");
    MPI_Comm_group(world, &group);
    const int first = 0;
    MPI_Group_incl(group, 1, &first, &group);
    if (rank == 0) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 2, 0, window);
    }
    MPI_Barrier(world);
    if (rank == 0) {
        MPI_File_close(&file); // close
    } else if (rank == 1) {
        MPI_Win_lock(MPI_LOCK_SHARED, 2, 0, window); // window_lock
    } else {
        MPI_Win_start(group, 0, window); // start
    }
}

CASE(bad_put) {
    MPI_Win window = MPI_WIN_NULL;
    int* cells = nullptr;
    MPI_Win_allocate(8, 4, MPI_INFO_NULL, world, &cells, &window);
    MPI_Win_fence(0, window);
    if (rank == 0) {
        MPI_Put(&word, 1, MPI_INT, 1, 2, 1, MPI_INT, window); // put
    }
    MPI_Win_fence(0, window);
}

CASE(accept_alone) {
    std::array<char, MPI_MAX_PORT_NAME> port{};
    MPI_Comm other;
    MPI_Open_port(MPI_INFO_NULL, port.data());
    MPI_Comm_accept(port.data(), MPI_INFO_NULL, 0, MPI_COMM_SELF, &other); // accept
}

CASE(connect_alone) {
    std::array<char, MPI_MAX_PORT_NAME> port{};
    MPI_Comm other;
    MPI_Open_port(MPI_INFO_NULL, port.data());
    MPI_Comm_connect(port.data(), MPI_INFO_NULL, 0, MPI_COMM_SELF, &other);
}

/// All ranks wait for one that sleeps, then for one that computes, then for a thread of one.
CASE(slow) {
    if (rank == 0) {
        usleep(1'800'000);
    }
    MPI_Barrier(world);
    for (const double end = MPI_Wtime() + 1.8; rank == size - 1 && MPI_Wtime() < end;) {
    }
    MPI_Barrier(world);
    if (rank == 0) {
        std::thread(usleep, 1'800'000).join();
    }
    MPI_Barrier(world);
}

/// Rank 0 reads its input, rank 1 computes, and the others wait.
CASE(read_and_compute) {
    announce();
    if (rank == 0) {
        CHECK(std::getchar() == EOF); // read
        MPI_Send(&word, 1, MPI_INT, 1, 0, world);
    }
    for (int found = 0; rank == 1 && found == 0;) {
        for (zero = 0; zero < 10'000'000;) {
            zero = zero + 1;
        }
        MPI_Iprobe(0, 0, world, &found, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(world); // idle
    zero = 0;
}

CASE(compute) {
    announce();
    for (zero = 0; zero == 0;) { // compute
    }
}

/// Until rank 0's input ends.
CASE(poll) {
    announce();
    if (rank == 0) {
        CHECK(std::getchar() == EOF);
        MPI_Send(&word, 1, MPI_INT, 1, 4, world);
        return;
    }
    MPI_Request request;
    MPI_Irecv(&word, 1, MPI_INT, 0, 4, world, &request);
    for (int done = 0; done == 0; usleep(1'000)) {
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    }
}

/// The last rank does what is named, under a frame that is larger than what a node sends.
CASE(crash) {
    std::array<volatile char, 1 << 20> frame{};
    if (rank == size - 1) {
        misbehave(arguments.at(0)); // crash
    }
    frame[zero] = 1;
    MPI_Barrier(world);
}

CASE(crash_after_input) {
    announce();
    std::getchar();
    misbehave(arguments.at(0));
}

/// Rank 0 sends so many numbers from that address.
CASE(bad_send) {
    const int count = std::stoi(arguments.at(0));
    std::vector<int> room(count);
    if (rank == 0) {
        const auto* wild = reinterpret_cast<int*>(std::stoul(arguments.at(1), nullptr, 16));
        MPI_Send(wild, count, MPI_INT, 1, 0, world); // bad_send
    } else {
        MPI_Recv(room.data(), count, MPI_INT, 0, 0, world, MPI_STATUS_IGNORE);
    }
}

/// Rank 2 fails first, and then the others from the last down.
CASE(all_fail) {
    MPI_Barrier(world);
    MPI_Finalize();
    usleep(rank == 2 ? 0 : 1'000'000 - rank * 100'000);
    std::exit(rank == 2 ? 4 : rank == 1 ? 6 : 5);
}

CASE(send_17_gib) {
    MPI_Send(&word, 17 << 26, MPI_LONG_DOUBLE, 0, 0, world);
}

int main(int argc, char** argv) {
    return run_case(argc, argv);
}
