// What ordinary C and C++ programs expect of their system. Each case checks itself.
#include "check.h"

#include <algorithm>
#include <chrono>
#include <ctime>
#include <fcntl.h>
#include <iomanip>
#include <random>
#include <sstream>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <thread>
#include <unistd.h>

using namespace std::chrono_literals;

namespace {

constexpr size_t page = 4096;
constexpr int anonymous = MAP_PRIVATE | MAP_ANONYMOUS;

char* map_filled(size_t bytes, int flags = anonymous) {
    void* area = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, flags, -1, 0);
    CHECK(area != MAP_FAILED);
    return static_cast<char*>(std::memset(area, 'x', bytes));
}

bool holds(const char* area, size_t bytes, char value) {
    return area[0] == value && std::memcmp(area, area + 1, bytes - 1) == 0;
}

} // namespace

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
    auto* area = static_cast<char*>(mmap(nullptr, size_t{64} << 30, PROT_NONE, anonymous, -1, 0));
    CHECK(area != MAP_FAILED && mprotect(area, 1024 * page, PROT_READ | PROT_WRITE) == 0);
    area[page] = area[2 * page] = 7;
    CHECK(mprotect(area + page, page, PROT_NONE) == 0 &&
          mprotect(area + page, page, PROT_READ) == 0);
    CHECK(mmap(area + 2 * page, page, PROT_READ, anonymous | MAP_FIXED, -1, 0) == area + 2 * page);
    CHECK(area[page] == 7 && area[2 * page] == 0);
    CHECK(munmap(area, size_t{64} << 30) == 0);
}

CASE(a_new_mapping_is_writable_whatever_was_there) {
    for (const int access : {PROT_READ, PROT_NONE}) {
        CHECK(munmap(mmap(nullptr, 3 * page, access, anonymous, -1, 0), 3 * page) == 0);
        map_filled(3 * page);
    }
}

CASE(a_mapping_shrinks_grows_and_moves) {
    for (const size_t bytes : {3 * page, size_t{5} << 20}) {
        char* area = map_filled(2 * bytes + page);
        CHECK(mremap(area, 2 * bytes, bytes, 0) == area);
        CHECK(mremap(area, bytes, 2 * bytes, 0) == area);
        CHECK(holds(area, bytes, 'x') && holds(area + bytes, bytes, 0));

        CHECK(mremap(area, 2 * bytes, 3 * bytes, 0) == MAP_FAILED && errno == ENOMEM);
        auto* moved = static_cast<char*>(mremap(area, 2 * bytes, 3 * bytes, MREMAP_MAYMOVE));
        CHECK(moved != MAP_FAILED && holds(moved, bytes, 'x') &&
              holds(moved + bytes, 2 * bytes, 0));
        CHECK(mremap(area, bytes, 2 * bytes, MREMAP_MAYMOVE) == MAP_FAILED && errno == EFAULT);

        char* place = map_filled(2 * bytes);
        CHECK(mremap(moved, 3 * bytes, 2 * bytes, MREMAP_FIXED, place) == MAP_FAILED &&
              errno == EINVAL);
        CHECK(mprotect(moved, 3 * bytes, PROT_READ) == 0);
        CHECK(mremap(moved, 3 * bytes, 2 * bytes, MREMAP_MAYMOVE | MREMAP_FIXED, place) == place);
        CHECK(holds(place, bytes, 'x') && holds(place + bytes, bytes, 0) && area[2 * bytes] == 'x');
    }
}

CASE(discarded_memory_reads_as_zeros) {
    for (const int access : {PROT_READ | PROT_WRITE, PROT_READ, PROT_NONE}) {
        char* area = map_filled(4 * page, anonymous | (access == PROT_READ ? 0 : MAP_STACK));
        CHECK(mprotect(area, 2 * page, access) == 0);
        CHECK(madvise(area + page, 2 * page - 1, MADV_DONTNEED) == 0);
        CHECK(mprotect(area, 2 * page, PROT_READ) == 0);
        CHECK(holds(area, page, 'x') && holds(area + page, 2 * page, 0) && area[3 * page] == 'x');
    }
    alignas(page) static char bss[page];
    alignas(page) char stack[page];
    for (void* area :
         {std::aligned_alloc(page, page), static_cast<void*>(bss), static_cast<void*>(stack)}) {
        CHECK(madvise(std::memset(area, 'x', page), page, MADV_DONTNEED) == 0);
        CHECK(holds(static_cast<char*>(area), page, 0));
    }
}

CASE(discarding_keeps_what_is_shared_or_in_a_file) {
    char* shared = map_filled(page, MAP_SHARED | MAP_ANONYMOUS);
    const int file = open("/tmp", O_TMPFILE | O_RDWR, 0600);
    CHECK(write(file, shared, page) == page);
    for (void* area :
         {mmap(nullptr, page, PROT_READ, MAP_PRIVATE, file, 0), static_cast<void*>(shared)}) {
        CHECK(madvise(area, page, MADV_DONTNEED) == 0 &&
              holds(static_cast<char*>(area), page, 'x'));
    }
}

CASE(advice_is_checked) {
    char* area = map_filled(page);
    CHECK(madvise(area, page, MADV_WILLNEED) == 0 && madvise(area, 0, MADV_DONTNEED) == 0);
    CHECK(madvise(area, page, 77) == -1 && errno == EINVAL);
    CHECK(madvise(area + 1, 1, MADV_DONTNEED) == -1 && errno == EINVAL && holds(area, page, 'x'));
    CHECK(munmap(area, page) == 0 && madvise(area, page, MADV_DONTNEED) == -1 && errno == ENOMEM);
}

/// Before 2.36, glibc refuses to start below 3.2 on x86-64, and below 3.7 on AArch64.
CASE(the_release_suits_an_older_c_library) {
    utsname names{};
    std::pair<int, int> release;
    char dot = 0;
    CHECK(uname(&names) == 0);
    CHECK(std::istringstream(names.release) >> release.first >> dot >> release.second);
    CHECK(release >= std::pair(3, 7));
}

CASE(a_new_descriptor_has_the_lowest_free_number) {
    const int first = dup(1);
    CHECK(fcntl(1, F_DUPFD, 900) == 900);
    const int second = dup(1);
    CHECK(second < 900 && close(first) == 0 && dup(1) == first && dup(1) > second);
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
