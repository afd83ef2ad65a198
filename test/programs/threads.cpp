// Threads, as the C library, the C++ library and OpenMP make them.
#include "check.h"

#include <atomic>
#include <cfenv>
#include <condition_variable>
#include <future>
#include <set>
#include <sys/resource.h>
#include <thread>
#include <unistd.h>

using namespace std::chrono_literals;

CASE(threads_share_memory_but_not_their_own_variables) {
    static thread_local int own = 0;
    std::mutex mutex;
    std::set<pid_t> ids{gettid()};
    long total = 0;
    std::fesetround(FE_UPWARD);
    {
        std::vector<std::jthread> threads;
        for (int number = 1; number <= 8; number++) {
            threads.emplace_back([&, number] {
                own = number;
                for (int round = 0; round < 2'000; round++) {
                    const std::vector<int> memory(round % 100 == 0 ? 100'000 : 10, own);
                    const std::lock_guard lock(mutex);
                    total += memory.back();
                    ids.insert(gettid());
                }
                CHECK(std::fegetround() == FE_UPWARD);
            });
        }
    }
    CHECK(total == 36 * 2'000L && own == 0 && ids.size() == 9);
}

CASE(thousands_of_threads_come_and_go) {
    for (int round = 0; round < 1'200; round++) {
        CHECK(std::async(std::launch::async, [=] { return round; }).get() == round);
    }
    try {
        std::async(std::launch::async, [] { throw 7; }).get();
        CHECK(false);
    } catch (int thrown) {
        CHECK(thrown == 7);
    }
    std::mutex mutex;
    std::unique_lock lock(mutex);
    CHECK(!std::condition_variable().wait_for(lock, 5ms, [] { return false; }));
}

CASE(cpu_time_counts_work_and_not_sleep) {
    const std::clock_t start = std::clock();
    std::this_thread::sleep_for(300ms);
    CHECK(std::clock() - start < CLOCKS_PER_SEC / 5);
    std::jthread([&] {
        while (std::clock() - start < CLOCKS_PER_SEC / 4) {
        }
    }).join();
    rusage usage{};
    CHECK(getrusage(RUSAGE_SELF, &usage) == 0 && usage.ru_maxrss > 0);
    CHECK(usage.ru_utime.tv_sec + usage.ru_utime.tv_usec > 0);
}

PART(show_openmp) {
    std::set<int> cores;
    long total = 0;
#pragma omp parallel for reduction(+ : total)
    for (int index = 0; index < 1'000; index++) {
        total += index;
#pragma omp critical
        cores.insert(sched_getcpu());
    }
    int threads = 0;
#pragma omp parallel reduction(+ : threads)
    threads++;
    std::printf("%ld by %d threads on %zu of %ld cores\n", total, threads, cores.size(),
                sysconf(_SC_NPROCESSORS_ONLN));
}

int main(int argc, char** argv) {
    return run_case(argc, argv);
}
