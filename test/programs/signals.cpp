// Signals and timers. Each case holds on Linux too.
#include "check.h"

#include <array>
#include <atomic>
#include <cfenv>
#include <csetjmp>
#include <csignal>
#include <poll.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <thread>
#include <unistd.h>

namespace {

std::atomic<int> count;
siginfo_t last;
std::atomic<pid_t> taker;
sigjmp_buf escape;

void note(int /*signal*/, siginfo_t* info, void* /*context*/) {
    last = *info;
    taker = gettid();
    count++;
}

void handle(int signal, int flags = 0, void (*handler)(int, siginfo_t*, void*) = note) {
    struct sigaction action {};
    action.sa_sigaction = handler;
    action.sa_flags = SA_SIGINFO | flags;
    CHECK(sigaction(signal, &action, nullptr) == 0);
}

sigset_t only(int signal) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signal);
    return set;
}

void mask(int how, int signal) {
    const sigset_t set = only(signal);
    CHECK(pthread_sigmask(how, &set, nullptr) == 0);
}

bool is_blocked(int signal) {
    sigset_t set;
    pthread_sigmask(SIG_BLOCK, nullptr, &set);
    return sigismember(&set, signal) == 1;
}

void set_timer(long first, long interval = 0, int which = ITIMER_REAL) {
    const itimerval setting{{0, interval}, {first / 1'000'000, first % 1'000'000}};
    CHECK(setitimer(which, &setting, nullptr) == 0);
}

void compute_until(int signals) {
    while (count < signals) {
    }
}

void jump_out(int signal, siginfo_t* info, void* context) {
    note(signal, info, context);
    siglongjmp(escape, 1);
}

// NOLINTNEXTLINE(misc-no-recursion)
[[gnu::noinline]] int recurse(const volatile char* above, long depth) {
    std::array<volatile char, 200> frame{*above};
    return depth == 0 ? 0 : recurse(frame.data(), depth - 1) + frame[0];
}

/// Keeps many vector registers live, and gives another result if one changes.
[[gnu::noinline]] double churn(long rounds) {
    using Vector [[gnu::vector_size(32)]] = double;
    Vector a{1, 2, 3, 4};
    Vector b = a * 3;
    Vector c = a * 5;
    Vector d = a * 7;
    for (long round = 0; round < rounds; round++) {
        a += b / 3;
        b += c / 1e6;
        c += d / 7e6;
        d += a / 9e12;
    }
    const Vector sum = a + b + c + d;
    return sum[0] + sum[1] + sum[2] + sum[3];
}

#if defined(__x86_64__)
[[gnu::target("avx2"), gnu::flatten]] double churn_widely(long rounds) {
    using Vector [[gnu::vector_size(32)]] = double;
    Vector a{1, 2, 3, 4};
    for (long round = 0; round < rounds; round++) {
        a += a / 7e9;
    }
    return churn(rounds) + a[0] + a[3];
}
#else
constexpr auto churn_widely = churn;
#endif

void spoil_registers(int signal, siginfo_t* info, void* context) {
    [[maybe_unused]] static volatile double sink;
    std::fesetround(FE_DOWNWARD);
    sink = churn_widely(2);
    note(signal, info, context);
}

} // namespace

CASE(raise_runs_the_handler_with_the_signal_blocked) {
    handle(SIGUSR1, 0, [](int signal, siginfo_t* info, void* context) {
        note(signal, info, context);
        count += is_blocked(SIGUSR1) ? 10 : 0;
    });
    CHECK(raise(SIGUSR1) == 0 && count == 11 && !is_blocked(SIGUSR1));
    CHECK(last.si_signo == SIGUSR1 && last.si_code == SI_TKILL && last.si_pid == getpid());
    handle(SIGUSR2, static_cast<int>(SA_RESETHAND));
    CHECK(kill(getpid(), SIGUSR2) == 0 && count == 12 && last.si_code == SI_USER);
    CHECK(signal(SIGUSR2, SIG_IGN) == SIG_DFL && raise(SIGUSR2) == 0 && raise(SIGCHLD) == 0);
    CHECK(signal(SIGKILL, SIG_IGN) == SIG_ERR && kill(getpid(), 65) == -1);
}

CASE(blocked_signals_wait_and_real_time_ones_queue) {
    for (const int signal : {SIGUSR1, SIGRTMIN}) {
        count = 0;
        handle(signal);
        mask(SIG_BLOCK, signal);
        for (int value = 1; value <= 500; value++) {
            CHECK(sigqueue(getpid(), signal, {value}) == 0);
        }
        sigset_t pending;
        CHECK(count == 0 && sigpending(&pending) == 0 && sigismember(&pending, signal) == 1);
        mask(SIG_UNBLOCK, signal);
        CHECK(count == (signal == SIGUSR1 ? 1 : 500) && last.si_value.sival_int == count);
    }
}

CASE(sigwait_and_sigsuspend_take_a_blocked_signal) {
    const sigset_t set = only(SIGALRM);
    const timespec briefly{0, 5'000'000};
    mask(SIG_BLOCK, SIGALRM);
    CHECK(sigtimedwait(&set, nullptr, &briefly) == -1 && errno == EAGAIN);
    set_timer(10'000);
    siginfo_t info{};
    CHECK(sigwaitinfo(&set, &info) == SIGALRM && info.si_signo == SIGALRM);
    handle(SIGALRM);
    set_timer(10'000);
    const sigset_t other = only(SIGUSR2);
    CHECK(sigsuspend(&other) == -1 && errno == EINTR && count == 1);
    CHECK(is_blocked(SIGALRM) && !is_blocked(SIGUSR2));
}

CASE(a_signal_reaches_a_thread_that_computes_or_sleeps) {
    handle(SIGALRM, SA_RESTART);
    CHECK(alarm(100) == 0 && alarm(0) == 100);
    set_timer(10'000);
    compute_until(1);
    set_timer(10'000, 10'000);
    timespec time{100, 0};
    CHECK(nanosleep(&time, &time) == -1 && errno == EINTR && time.tv_sec >= 50 &&
          time.tv_sec < 100);
    CHECK(poll(nullptr, 0, -1) == -1 && errno == EINTR);
    CHECK(pause() == -1 && errno == EINTR);
    set_timer(0);
}

CASE(sa_restart_decides_whether_a_call_goes_on) {
    static std::array<int, 2> ends;
    CHECK(pipe(ends.data()) == 0);
    char byte = 0;
    sem_t semaphore;
    sem_init(&semaphore, 0, 0);
    handle(SIGALRM);
    set_timer(10'000, 10'000);
    CHECK(read(ends[0], &byte, 1) == -1 && errno == EINTR);
    CHECK(sem_wait(&semaphore) == -1 && errno == EINTR);
    handle(SIGALRM, SA_RESTART, [](int, siginfo_t*, void*) {
        if (++count == 20) {
            (void)!write(ends[1], "x", 1);
        }
    });
    count = 0;
    CHECK(read(ends[0], &byte, 1) == 1 && byte == 'x');
    set_timer(0);
}

CASE(a_signal_reaches_a_rank_that_waits_in_mpi) {
    handle(SIGALRM);
    set_timer(rank == 0 ? 300'000 : 50'000);
    if (rank == 0) {
        while (count == 0) {
            pause();
        }
    }
    MPI_Barrier(world);
    CHECK(count == 1 || rank != 0);
    compute_until(1);
}

CASE(threads_take_the_signals_that_are_meant_for_them) {
    handle(SIGUSR1);
    std::atomic<pid_t> other = 0;
    std::thread thread([&] {
        other = gettid();
        compute_until(3);
    });
    while (other == 0) {
        usleep(1000);
    }
    CHECK(pthread_kill(thread.native_handle(), SIGUSR1) == 0);
    compute_until(1);
    CHECK(taker == other);
    CHECK(kill(getpid(), SIGUSR1) == 0 && count == 2 && taker == getpid());
    mask(SIG_BLOCK, SIGUSR1);
    CHECK(kill(getpid(), SIGUSR1) == 0);
    thread.join();
    CHECK(taker == other);
}

CASE(threads_can_be_cancelled_as_they_sleep_or_compute) {
    struct Counted {
        ~Counted() { count++; }
    };
    auto sleeper = [](void*) -> void* {
        const Counted counted;
        sleep(1000);
        return nullptr;
    };
    auto spinner = [](void*) -> void* {
        pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, nullptr);
        compute_until(1000);
        return nullptr;
    };
    std::array<pthread_t, 41> threads{};
    for (pthread_t& thread : threads) {
        CHECK(pthread_create(&thread, nullptr, &thread == threads.data() ? +spinner : +sleeper,
                             nullptr) == 0);
    }
    usleep(20'000);
    for (const pthread_t thread : threads) {
        void* result = nullptr;
        CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
        CHECK(result == PTHREAD_CANCELED);
    }
    CHECK(count == 40);
}

CASE(posix_timers_signal_count_overruns_and_start_threads) {
    handle(SIGRTMIN);
    mask(SIG_BLOCK, SIGRTMIN);
    sigevent event{};
    event.sigev_notify = SIGEV_SIGNAL;
    event.sigev_signo = SIGRTMIN;
    event.sigev_value.sival_int = 42;
    timer_t timer{};
    const itimerspec often{{0, 5'000'000}, {0, 5'000'000}};
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    CHECK(timer_settime(timer, 0, &often, nullptr) == 0 && usleep(100'000) == 0);
    const sigset_t set = only(SIGRTMIN);
    siginfo_t info{};
    CHECK(sigwaitinfo(&set, &info) == SIGRTMIN && info.si_code == SI_TIMER);
    CHECK(info.si_value.sival_int == 42 && info.si_overrun > 0);
    CHECK(timer_getoverrun(timer) == info.si_overrun);
    itimerspec left{};
    CHECK(timer_gettime(timer, &left) == 0 && left.it_interval.tv_nsec == 5'000'000);
    CHECK(timer_delete(timer) == 0);

    event.sigev_notify = SIGEV_THREAD;
    event.sigev_notify_function = [](sigval value) { count += value.sival_int; };
    event.sigev_notify_attributes = nullptr;
    itimerspec soon{};
    clock_gettime(CLOCK_REALTIME, &soon.it_value);
    CHECK(timer_create(CLOCK_REALTIME, &event, &timer) == 0);
    CHECK(timer_settime(timer, TIMER_ABSTIME, &soon, nullptr) == 0);
    while (count != 42) {
        usleep(1000);
    }
}

CASE(a_timer_of_cpu_time_stands_still_in_sleep) {
    handle(SIGPROF);
    set_timer(100'000, 10'000, ITIMER_PROF);
    CHECK(usleep(400'000) == 0 && count == 0);
    compute_until(5);
    set_timer(0, 0, ITIMER_PROF);
}

CASE(a_handler_can_mend_a_fault_or_jump_out) {
    static auto* page =
        static_cast<char*>(mmap(nullptr, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    handle(SIGSEGV, 0, [](int signal, siginfo_t* info, void* context) {
        note(signal, info, context);
        mprotect(page, 4096, PROT_READ | PROT_WRITE);
    });
    *static_cast<volatile char*>(page + 9) = 5;
    CHECK(count == 1 && last.si_addr == page + 9 && last.si_code == SEGV_ACCERR && page[9] == 5);
    munmap(page, 4096);
    static auto* volatile nowhere = reinterpret_cast<volatile int*>(64);
    handle(SIGSEGV, 0, jump_out);
    if (sigsetjmp(escape, 1) == 0) {
        *nowhere = 1;
    }
    CHECK(count == 2 && last.si_addr == nowhere && last.si_code == SEGV_MAPERR);
    CHECK(!is_blocked(SIGSEGV));
}

CASE(an_alternate_stack_catches_an_overflow) {
    static std::array<char, 65536> memory;
    const stack_t stack{memory.data(), 0, memory.size()};
    CHECK(sigaltstack(&stack, nullptr) == 0);
    handle(SIGSEGV, SA_ONSTACK, [](int signal, siginfo_t* info, void* context) {
        stack_t now{};
        sigaltstack(nullptr, &now);
        count += now.ss_flags == SS_ONSTACK ? 10 : 0;
        jump_out(signal, info, context);
    });
    if (sigsetjmp(escape, 1) == 0) {
        recurse("", -1);
    }
    CHECK(count == 11);
}

CASE(registers_and_messages_survive_a_storm) {
    const double expected = churn_widely(20'000);
    handle(SIGALRM, SA_RESTART, spoil_registers);
    set_timer(100, 100);
    for (int round = 0, is_enough = 0; is_enough == 0; round++) {
        CHECK(churn_widely(20'000) == expected && std::fegetround() == FE_TONEAREST);
        const size_t length = round % 2 == 0 ? 10 : 50'000;
        std::vector<int> got(length);
        MPI_Sendrecv(pattern(rank + round, length).data(), length, MPI_INT, (rank + 1) % size, 0,
                     got.data(), length, MPI_INT, (rank + size - 1) % size, 0, world,
                     MPI_STATUS_IGNORE);
        CHECK(got == pattern((rank + size - 1) % size + round, length));
        is_enough = count > 1000 && round > 5 ? 1 : 0;
        MPI_Allreduce(MPI_IN_PLACE, &is_enough, 1, MPI_INT, MPI_MIN, world);
    }
    set_timer(0);
}

PART(waits_long_for_a_timer) {
    handle(SIGALRM);
    alarm(4);
    sem_t semaphore;
    sem_init(&semaphore, 0, 0);
    CHECK(rank != 0 || (sem_wait(&semaphore) == -1 && count == 1));
    MPI_Barrier(world);
}

PART(deadlocks_while_profiled) {
    handle(SIGPROF, SA_RESTART);
    set_timer(1000, 1000, ITIMER_PROF);
    MPI_Recv(nullptr, 0, MPI_INT, MPI_ANY_SOURCE, 0, world, MPI_STATUS_IGNORE);
}

/// All ranks write a checkpoint together once one has had a signal. After SIGUSR1 they go on.
PART(checkpoints) {
    for (const std::string& number : arguments) {
        handle(std::stoi(number));
    }
    MPI_Barrier(world);
    if (rank == 0) {
        std::puts("running");
    }
    for (int signal = 0; signal != SIGTERM && signal != SIGINT; usleep(2000)) {
        signal = count > 0 ? last.si_signo : 0;
        MPI_Allreduce(MPI_IN_PLACE, &signal, 1, MPI_INT, MPI_MIN, world);
        if (signal != 0) {
            usleep(200'000);
            int taken = count.exchange(0);
            MPI_Allreduce(MPI_IN_PLACE, &taken, 1, MPI_INT, MPI_SUM, world);
            if (rank == 0) {
                std::printf("checkpoint after %d of signal %d\n", taken, signal);
            }
        }
    }
}

PART(ignores_its_grace) {
    handle(SIGTERM);
    MPI_Barrier(world);
    if (rank == 0) {
        std::puts("running");
    }
    for (;;) {
        pause();
    }
}

int main(int argc, char** argv) {
    return run_case(argc, argv);
}
