// Does things whose effect only the test outside can see.
#include "check.h"

#include <algorithm>
#include <array>
#include <cassert>
#include <ctime>
#include <iostream>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <thread>
#include <unistd.h>
#include <utility>

namespace {

int number(size_t index) {
    return std::stoi(arguments.at(index));
}

[[gnu::always_inline]] inline void wait_for_ever() {
    MPI_Recv(nullptr, 0, MPI_INT, MPI_ANY_SOURCE, 77, world, MPI_STATUS_IGNORE);
}

int descend(int depth) { // NOLINT(misc-no-recursion)
    std::array<volatile char, 1024> frame{};
    return depth == 0 ? 0 : descend(depth - 1) + frame[depth % frame.size()];
}

} // namespace

CASE(echo) {
    for (const std::string& argument : arguments) {
        std::cout << '<' << argument << ">\n";
    }
}

CASE(machine) {
    utsname names{};
    uname(&names);
    std::puts(names.machine);
}

CASE(processor_name) {
    std::array<char, MPI_MAX_PROCESSOR_NAME> name{};
    int length = 0;
    MPI_Get_processor_name(name.data(), &length);
    std::puts(name.data());
}

CASE(cores) {
    cpu_set_t cores{};
    CHECK(sched_getaffinity(0, sizeof cores, &cores) == 0);
    std::string line;
    for (int core = 0; core < CPU_SETSIZE; core++) {
        if (CPU_ISSET(core, &cores)) {
            line += (line.empty() ? "" : " ") + std::to_string(core);
        }
    }
    std::puts(line.c_str());
}

CASE(echo_lines) {
    if (rank == 0) {
        std::puts("running");
    }
    for (std::string line; std::getline(std::cin, line);) {
        std::puts(line.c_str());
    }
    MPI_Barrier(world);
}

CASE(environment) {
    for (char** entry = environ; rank == size - 1 && *entry; entry++) {
        std::puts(*entry);
    }
}

/// With a second argument, the last rank spawns a child that does the same.
CASE(variable) {
    const char* value = std::getenv(arguments.at(0).c_str());
    std::puts(value ? value : "unset");
    MPI_Comm other = MPI_COMM_NULL;
    MPI_Comm_get_parent(&other);
    if (arguments.size() > 1 && rank == size - 1) {
        std::string name = "variable";
        std::array<char*, 3> words{name.data(), arguments[0].data()};
        MPI_Comm_spawn(arguments[1].c_str(), words.data(), 1, MPI_INFO_NULL, 0, MPI_COMM_SELF,
                       &other, MPI_ERRCODES_IGNORE);
    }
    if (other != MPI_COMM_NULL) {
        MPI_Comm_disconnect(&other);
    }
}

CASE(date) {
    const std::time_t now = std::time(nullptr);
    std::printf("%ld %d\n", now, std::localtime(&now)->tm_hour);
}

CASE(copy_input) {
    std::array<char, 10'000> buffer{};
    size_t total = 0;
    for (size_t got = 0; (got = std::fread(buffer.data(), 1, buffer.size(), stdin)) > 0;
         total += got) {
        std::fwrite(buffer.data(), 1, got, stdout);
    }
    CHECK(std::feof(stdin) && (rank == 0 || total == 0));
}

CASE(prompt) {
    if (std::string name; rank == 0) {
        std::cout << "name? " << std::flush;
        std::cin >> name;
        std::cout << "hello, " << name << '\n';
    }
    MPI_Barrier(world);
}

CASE(lines_in_pieces) {
    for (int line = 0; line < number(0); line++) {
        FILE* stream = line % 2 == 0 ? stdout : stderr;
        for (int piece = 0; piece < 4; piece++) {
            std::fprintf(stream, "%d%s", rank, piece == 3 ? "\n" : " ");
            std::fflush(stream);
            if (line % 16 == piece) {
                MPI_Barrier(world);
            }
        }
    }
}

/// Mebibytes of output from each rank, or without end.
CASE(flood) {
    const std::string line = std::string(1023, 'x') + '\n';
    for (long count = 0; arguments.empty() || count < number(0) * 1024L; count++) {
        std::fputs(line.c_str(), stdout);
    }
}

/// The last rank fails in the way that is named. The others wait for it, or compute for ever.
CASE(fail) {
    MPI_Barrier(world);
    for (volatile bool spin = rank == 0 && size > 1; spin;) {
    }
    if (rank != size - 1) {
        wait_for_ever();
    }
    std::printf("last words\n");
    const std::string& how = arguments.at(0);
    volatile int zero = 0;
    if (how == "address") {
        *reinterpret_cast<volatile int*>(zero + 16L) = 1;
    } else if (how == "instruction") {
        __builtin_trap();
    } else if (how == "division") {
        zero = size / zero;
    } else if (how == "stack") {
        descend(1'000'000);
    } else if (how == "exception") {
        throw std::runtime_error("uncaught");
    } else if (how == "abort") {
        MPI_Abort(world, number(1));
    } else if (how == "rank") {
        MPI_Send(nullptr, 0, MPI_INT, 42, 0, world);
    } else if (how == "socket") {
        std::exit(socket(AF_UNIX, SOCK_STREAM, 0) < 0 && errno == ENOSYS ? 5 : 6);
    } else if (how == "memory") {
        for (void* volatile block = &rank; block;) {
            block = std::malloc(10 << 20);
        }
        std::exit(7);
    }
    assert(how != "assert");
    std::exit(number(1));
}

/// Rank 0 returns a status after MPI_Finalize, while the others still have something to say.
CASE(return_early) {
    MPI_Finalize();
    if (rank != 0) {
        usleep(600'000);
        std::puts("still here");
    }
    std::exit(rank == 0 ? number(0) : 0);
}

CASE(recurse) {
    descend(number(0));
}

CASE(allocate) {
    void* volatile block = std::malloc(size_t{1024} * 1024 * number(0));
    CHECK(block);
}

CASE(flood_with_no_memory_left) {
    std::puts("taking it all");
    for (void* volatile block = &rank; block;) {
        block = std::malloc(4'000);
    }
    const std::array<char, 4096> block{};
    for (int count = 0; count < 256; count++) {
        std::fwrite(block.data(), 1, block.size(), stdout);
    }
}

/// It is no deadlock, since rank 0 only sleeps.
CASE(hang) {
    MPI_Barrier(world);
    if (rank == 0) {
        std::puts("running");
        sleep(3'600);
    }
    wait_for_ever();
}

CASE(hang_with_a_file_in_tmp) {
    CHECK(std::fopen("/tmp/left", "w"));
    hang();
}

CASE(deadlock) {
    wait_for_ever();
}

/// Passes a counter around the ring for some seconds of rank 0's time.
CASE(circulate) {
    const double end = MPI_Wtime() + number(0);
    MPI_Barrier(world);
    if (rank == 0) {
        std::puts("running");
    }
    for (int round = 0, going = 1; going != 0; round++) {
        int got = -1;
        MPI_Sendrecv(&round, 1, MPI_INT, (rank + 1) % size, 0, &got, 1, MPI_INT,
                     (rank + size - 1) % size, 0, world, MPI_STATUS_IGNORE);
        CHECK(got == round);
        usleep(5'000);
        going = MPI_Wtime() < end ? 1 : 0;
        MPI_Bcast(&going, 1, MPI_INT, 0, world);
    }
}

/// With two ranks on each of two nodes. Rank 2 floods rank 0, which takes nothing until its input
/// ends, and meanwhile ranks 1 and 3 talk over the same link.
CASE(slow_receiver) {
    std::vector<int> data = pattern(rank, 2'000);
    MPI_Barrier(world);
    if (rank == 1) {
        std::puts("running");
    }
    CHECK(std::getchar() == EOF);
    for (int count = 0; count < 300; count++) {
        if (rank == 2) {
            MPI_Send(data.data(), 2'000, MPI_INT, 0, 0, world);
        } else if (rank == 0) {
            MPI_Recv(data.data(), 2'000, MPI_INT, 2, 0, world, MPI_STATUS_IGNORE);
        } else if (count < 20) {
            usleep(20'000);
            MPI_Sendrecv_replace(data.data(), 2'000, MPI_INT, 4 - rank, 0, 4 - rank, 0, world,
                                 MPI_STATUS_IGNORE);
        }
    }
    if (rank == 1) {
        std::puts("the others are done");
    }
}

/// For two ranks. Rank 0 sleeps, and then waits in MPI for a message that its own thread sends
/// late.
CASE(threads_take_a_million_sends) {
    constexpr int messages = 1'000'000;
    for (int number = 0; rank == 1 && number < messages; number++) {
        MPI_Send(&number, 1, MPI_INT, 0, 0, world);
    }
    if (rank == 0) {
        usleep(500'000);
        std::thread late([] {
            for (size_t before = 0; std::exchange(before, mallinfo2().uordblks) != before;) {
                usleep(500'000);
            }
            MPI_Send(nullptr, 0, MPI_INT, 0, 77, world);
        });
        wait_for_ever();
        late.join();
        CHECK(mallinfo2().uordblks > 8 << 20 && mallinfo2().uordblks < 21 << 20);
        for (int number = 0, got = 0; number < messages; number++) {
            MPI_Recv(&got, 1, MPI_INT, 1, 0, world, MPI_STATUS_IGNORE);
            CHECK(got == number);
        }
    }
}

/// For two ranks. The sender's pages are untouched and the receiver's heap is not, so the receiver
/// is the faster, and the ring does not fill while the sender works off its queue.
CASE(keep_up_with_queued_sends) {
    constexpr int messages = 7'000;
    constexpr int bytes = 4'096;
    mallopt(M_TRIM_THRESHOLD, 1 << 30);
    for (int round = 0; round < 20; round++) {
        MPI_Barrier(world);
        if (rank == 0) {
            usleep(10'000);
            MPI_Recv(nullptr, 0, MPI_BYTE, 1, 1, world, MPI_STATUS_IGNORE);
            CHECK(mallinfo2().uordblks < 18 << 20);
            std::vector<char> in(bytes);
            for (int number = 0; number < messages; number++) {
                MPI_Recv(in.data(), bytes, MPI_BYTE, 1, 0, world, MPI_STATUS_IGNORE);
            }
            continue;
        }
        constexpr size_t length = size_t{messages} * bytes;
        auto* out = static_cast<char*>(
            mmap(nullptr, length, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
        std::vector<MPI_Request> requests(messages);
        for (size_t number = 0; number < messages; number++) {
            MPI_Isend(out + number * bytes, bytes, MPI_BYTE, 0, 0, world, &requests[number]);
        }
        MPI_Send(nullptr, 0, MPI_BYTE, 0, 1, world);
        MPI_Waitall(messages, requests.data(), MPI_STATUSES_IGNORE);
        munmap(out, length);
    }
}

/// For two ranks.
CASE(send_3_gib) {
    constexpr int count = 3 << 27;
    std::vector<uint64_t> data(count);
    if (rank == 0) {
        std::iota(data.begin(), data.end(), 1);
        MPI_Send(data.data(), count, MPI_UINT64_T, 1, 0, world);
        return;
    }
    MPI_Status status;
    MPI_Count bytes = 0;
    MPI_Recv(data.data(), count, MPI_UINT64_T, 0, 0, world, &status);
    MPI_Get_elements_x(&status, MPI_BYTE, &bytes);
    CHECK(bytes == 3L << 30 && data[0] == 1);
    CHECK(std::adjacent_find(data.begin(), data.end(), [](auto a, auto b) { return b != a + 1; }) ==
          data.end());
}

CASE(all_to_all) {
    for (int count : {1, 300, 3'000}) {
        const std::vector<int> out = pattern(rank, size * count);
        std::vector<int> in(out.size());
        MPI_Alltoall(out.data(), count, MPI_INT, in.data(), count, MPI_INT, world);
        for (int at = 0; at < size * count; at++) {
            CHECK(in[at] == at / count * 1'000'003 + rank * count + at % count);
        }
    }
}

/// As in a container that forbids process_vm_readv.
CASE(all_to_all_without_peer_reads) {
    std::array<sock_filter, 4> rules{
        {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
         BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 0, 1),
         BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
         BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
    const sock_fprog filter{rules.size(), rules.data()};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
          prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
    all_to_all();
}

int main(int argc, char** argv) {
    return run_case(argc, argv);
}
