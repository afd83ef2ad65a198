// Rank 0 waits for a semaphore, which on Linux more than a rank can post. The others wait for it.
#include "check.h"

#include <csignal>
#include <fcntl.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace {

/// mpirun takes half as long to find a deadlock.
constexpr unsigned delay_s = 3;

sem_t own;

sem_t* shared_in(int file) {
    CHECK(file < 0 || ftruncate(file, sizeof(sem_t)) == 0);
    auto* semaphore =
        static_cast<sem_t*>(mmap(nullptr, sizeof(sem_t), PROT_READ | PROT_WRITE,
                                 MAP_SHARED | (file < 0 ? MAP_ANONYMOUS : 0), file, 0));
    CHECK(semaphore != MAP_FAILED && sem_init(semaphore, 1, 0) == 0);
    return semaphore;
}

sem_t* in_a_window() {
    void* memory = nullptr;
    MPI_Win window = MPI_WIN_NULL;
    MPI_Win_allocate_shared(sizeof(sem_t), 1, MPI_INFO_NULL, world, &memory, &window);
    CHECK(sem_init(static_cast<sem_t*>(memory), 1, 0) == 0);
    return static_cast<sem_t*>(memory);
}

void post_own_on(int signal) {
    sem_init(&own, 0, 0);
    std::signal(signal, [](int) { sem_post(&own); });
}

void post_late_in_a_child(sem_t* semaphore) {
    if (rank == 0 && fork() == 0) {
        sleep(delay_s);
        _exit(sem_post(semaphore));
    }
}

void await(sem_t* semaphore) {
    while (rank == 0 && sem_wait(semaphore) != 0) {
    }
    MPI_Barrier(world);
}

void receive_nothing() {
    MPI_Recv(nullptr, 0, MPI_INT, MPI_ANY_SOURCE, 0, world, MPI_STATUS_IGNORE);
}

} // namespace

CASE(by_an_alarm) {
    post_own_on(SIGALRM);
    alarm(rank == 0 ? delay_s : 0);
    await(&own);
}

CASE(by_the_end_of_a_child) {
    post_own_on(SIGCHLD);
    post_late_in_a_child(&own); // That is the child's copy.
    await(&own);
}

CASE(by_a_child) {
    sem_t* semaphore = shared_in(-1);
    post_late_in_a_child(semaphore);
    await(semaphore);
}

CASE(by_a_daemon) {
    sem_t* semaphore = shared_in(-1);
    if (fork() == 0) {
        setsid();
        post_late_in_a_child(semaphore);
        _exit(0);
    }
    wait(nullptr);
    await(semaphore);
}

CASE(by_a_child_in_a_window) {
    sem_t* semaphore = in_a_window();
    post_late_in_a_child(semaphore);
    await(semaphore);
}

/// The child maps the file only when it is time.
CASE(by_a_process_that_opens_a_file) {
    const std::string name = "semaphore" + std::to_string(rank);
    if (rank == 0 && fork() == 0) {
        sleep(delay_s);
        void* memory = mmap(nullptr, sizeof(sem_t), PROT_READ | PROT_WRITE, MAP_SHARED,
                            open(name.c_str(), O_RDWR), 0);
        _exit(sem_post(static_cast<sem_t*>(memory)));
    }
    await(shared_in(open(name.c_str(), O_RDWR | O_CREAT, 0600)));
}

CASE(never_in_mpi_with_a_handler_and_a_child) {
    post_own_on(SIGTERM);
    if (fork() == 0) {
        pause();
    }
    receive_nothing();
}

CASE(threads_never_in_mpi_with_a_handler) {
    post_own_on(SIGTERM);
    const std::jthread other(receive_nothing);
    receive_nothing();
}

CASE(never_with_handlers_for_crashes_and_blocked_signals) {
    for (const int signal : {SIGQUIT, SIGSEGV, SIGXCPU, SIGUSR1}) {
        post_own_on(signal);
    }
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    sigprocmask(SIG_BLOCK, &blocked, nullptr);
    std::thread([] { await(&own); }).join();
}

CASE(never_once_the_child_has_ended) {
    sem_t* semaphore = shared_in(-1);
    if (fork() == 0) {
        _exit(0);
    }
    await(semaphore);
}

CASE(never_in_a_window_that_only_ranks_share) {
    await(in_a_window());
}

int main(int argc, char** argv) {
    return run_case(argc, argv);
}
