// What ordinary C and C++ programs expect of their system. Each case checks itself.
#include "check.h"

#include <algorithm>
#include <chrono>
#include <ctime>
#include <iomanip>
#include <random>
#include <sstream>
#include <sys/mman.h>
#include <thread>
#include <unistd.h>

using namespace std::chrono_literals;

CASE(the_heap_keeps_and_clears_what_it_should) {
    std::mt19937 random(rank);
    std::vector<std::pair<char*, size_t>> blocks(40);
    for (int step = 0; step < 400; step++) {
        auto& [block, bytes] = blocks[random() % blocks.size()];
        const size_t wanted = 1 + (random() % (4 << 20) >> random() % 16);
        CHECK(!block || (block[0] == 'x' && block[bytes - 1] == 'x'));
        if (step % 2 == 0) {
            std::free(block);
            block = static_cast<char*>(std::calloc(wanted, 1));
            CHECK(block[0] == 0 && std::memcmp(block, block + 1, wanted - 1) == 0);
        } else {
            block = static_cast<char*>(
                std::realloc(block, wanted)); // NOLINT(bugprone-suspicious-realloc-usage)
        }
        std::memset(block, 'x', bytes = wanted);
    }
    void* volatile impossible = std::malloc(size_t{1} << 46);
    CHECK(impossible == nullptr);
}

CASE(a_reservation_can_be_used_a_part_at_a_time) {
    constexpr size_t page = 4096;
    constexpr int anonymous = MAP_PRIVATE | MAP_ANONYMOUS;
    auto* area = static_cast<char*>(mmap(nullptr, size_t{64} << 30, PROT_NONE, anonymous, -1, 0));
    CHECK(area != MAP_FAILED && mprotect(area, 1024 * page, PROT_READ | PROT_WRITE) == 0);
    area[page] = area[2 * page] = 7;
    CHECK(mprotect(area + page, page, PROT_NONE) == 0 &&
          mprotect(area + page, page, PROT_READ) == 0);
    CHECK(mmap(area + 2 * page, page, PROT_READ, anonymous | MAP_FIXED, -1, 0) == area + 2 * page);
    CHECK(area[page] == 7 && area[2 * page] == 0);
    CHECK(munmap(area, size_t{64} << 30) == 0);
}

CASE(exceptions_streams_and_thread_locals_work) {
    static thread_local std::string unwound = "not ";
    struct Guard {
        ~Guard() { unwound += "skipped"; }
    };
    std::ostringstream text;
    try {
        const Guard guard;
        text << std::vector<int>().at(3);
    } catch (const std::out_of_range&) {
        text << unwound << ' ' << std::fixed << std::setprecision(2) << 2.0 / 3;
    }
    CHECK(text.str() == "not skipped 0.67");
    std::random_device device;
    CHECK(device() != device() || device() != device());
}

/// However busy the host, a sleep is never short, and the clocks tell one story.
CASE(sleep_and_the_clocks_agree) {
    const double outer = MPI_Wtime();
    const auto inner = std::chrono::steady_clock::now();
    std::this_thread::sleep_for(30ms);
    usleep(20'000);
    const std::chrono::duration<double> slept = std::chrono::steady_clock::now() - inner;
    CHECK(slept >= 50ms && MPI_Wtime() - outer >= slept.count());
    CHECK(std::clock() > 0 && std::time(nullptr) > 1'700'000'000);
}

int main(int argc, char** argv) {
    return run_case(argc, argv);
}
