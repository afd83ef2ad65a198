// Replaces operator new, so that a test can make each allocation of some calls fail in turn.
#pragma once

#include "check.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <functional>
#include <utility>

namespace allocations {

inline std::atomic<long> live;
inline std::atomic<long> count;
inline std::atomic<long> first_failure = LONG_MAX;
inline std::atomic<long> last_failure = LONG_MAX;

inline void* allocate(size_t bytes, size_t alignment) {
    const long number = count++;
    void* memory = nullptr;
    if ((number >= first_failure && number <= last_failure) ||
        posix_memalign(&memory, std::max(alignment, sizeof(void*)), bytes) != 0) {
        throw std::bad_alloc();
    }
    live++;
    return memory;
}

inline void release(void* memory) {
    live -= memory ? 1 : 0;
    std::free(memory);
}

/// How many are live once every other rank is waiting for this one, and no message is on its way.
inline long count_at_rest(int victim) {
    for (int other = 0; other < size && rank == victim; other++) {
        MPI_Recv(nullptr, 0, MPI_INT, other == rank ? MPI_PROC_NULL : other, 99, world,
                 MPI_STATUS_IGNORE);
    }
    MPI_Send(nullptr, 0, MPI_INT, rank == victim ? MPI_PROC_NULL : victim, 99, world);
    long now = live;
    MPI_Bcast(&now, 1, MPI_LONG, victim, world);
    return now;
}

/// Lets late messages come, which must find no receive in the stack of a call that has returned.
[[gnu::noinline]] inline bool agree_on_a_painted_stack(bool holds) {
    std::array<volatile char, 16'384> paint;
    std::fill(paint.begin(), paint.end(), 'p');
    MPI_Allreduce(MPI_IN_PLACE, &holds, 1, MPI_CXX_BOOL, MPI_LOR, world);
    CHECK(std::all_of(paint.begin(), paint.end(), [](char each) { return each == 'p'; }));
    return holds;
}

/// Runs `calls` until they get through: on one rank the first allocation fails, then the second,
/// and so on. With `stays_full`, so do all after it.
inline void sweep(int victim, bool stays_full, const std::function<void()>& calls) {
    bool has_failed = true;
    for (long number = 0; has_failed; number++) {
        const long first = rank == victim ? count + number : LONG_MAX;
        last_failure = stays_full ? LONG_MAX : first;
        first_failure = first;
        calls();
        first_failure = LONG_MAX;
        has_failed = agree_on_a_painted_stack(count > first);
    }
}

} // namespace allocations

/// Whether a call went well. Lack of memory is the only excuse.
#define SUCCEEDS(call) succeeds(call, #call, __LINE__)

inline bool succeeds(int result, const char* call, int line) {
    check(result == MPI_SUCCESS || result == MPI_ERR_NO_MEM, call, line);
    return result == MPI_SUCCESS;
}

/// For a call that does nothing if it fails, and that the test cannot do without.
#define INSIST(call)                                                                               \
    while (!SUCCEEDS(call)) {                                                                      \
        allocations::first_failure = LONG_MAX;                                                     \
    }

/// The library's tables grow to what the calls need, but a leak would grow with each pass.
inline void fail_each_allocation(const std::function<void()>& calls) {
    constexpr int most_passes = 5;
    for (const int victim : {0, size - 1}) {
        long before = -1;
        for (int pass = 0; pass <= most_passes; pass++) {
            CHECK(pass < most_passes);
            allocations::sweep(victim, false, calls);
            allocations::sweep(victim, true, calls);
            const long now = allocations::count_at_rest(victim);
            if (std::exchange(before, now) >= now) {
                break;
            }
        }
    }
}

// NOLINTBEGIN(misc-definitions-in-headers): one file of a program includes this.
void* operator new(size_t bytes) {
    return allocations::allocate(bytes, alignof(max_align_t));
}
void* operator new(size_t bytes, std::align_val_t alignment) {
    return allocations::allocate(bytes, static_cast<size_t>(alignment));
}
void operator delete(void* memory) noexcept {
    allocations::release(memory);
}
void operator delete(void* memory, size_t /*bytes*/) noexcept {
    allocations::release(memory);
}
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept {
    allocations::release(memory);
}
void operator delete(void* memory, size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {
    allocations::release(memory);
}
// NOLINTEND(misc-definitions-in-headers)
