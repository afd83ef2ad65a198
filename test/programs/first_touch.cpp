// Memory that a rank gets only when it touches it. Each case asks for far more than its node has.
#include "check.h"

#include <sys/mman.h>
#include <thread>

namespace {

constexpr size_t huge = size_t{1500} << 20;
constexpr size_t stride = (16 << 20) + 4096;

void use_sparsely(char* memory, size_t bytes = huge) {
    for (size_t at = 0; at < bytes; at += stride) {
        CHECK(memory[at + 1] == 0);
        memory[at] = static_cast<char>(at / stride + 1);
    }
    for (size_t at = 0; at < bytes; at += stride) {
        CHECK(memory[at] == static_cast<char>(at / stride + 1));
    }
}

char* reserve(size_t bytes, int access = PROT_READ | PROT_WRITE) {
    void* memory = mmap(nullptr, bytes, access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(memory != MAP_FAILED);
    return static_cast<char*>(memory);
}

} // namespace

CASE(a_mapping_without_reserve_can_be_used_changed_and_discarded) {
    char* memory = reserve(huge, PROT_NONE);
    CHECK(mprotect(memory, huge, PROT_READ | PROT_WRITE) == 0);
    use_sparsely(memory);
    memory = static_cast<char*>(mremap(memory, huge, 2 * huge, MREMAP_MAYMOVE));
    CHECK(memory != MAP_FAILED && memory[stride] == 2);
    use_sparsely(memory + huge);
    CHECK(madvise(memory, huge, MADV_DONTNEED) == 0 && memory[stride] == 0);
    for (int round = 0; round < 12; round++) { // Together these are more than the node has.
        std::memset(memory + round * (huge / 12), 1, 16 << 20);
        CHECK(madvise(memory, huge, MADV_DONTNEED) == 0);
    }
    CHECK(munmap(memory, 2 * huge) == 0);
}

CASE(untouched_pages_can_be_sent_and_received_into) {
    constexpr int length = 3 << 20;
    char* memory = reserve(huge);
    memory[length - 1] = static_cast<char>(rank + 1);
    char* got = memory + huge / 2;
    MPI_Sendrecv(memory, length, MPI_CHAR, (rank + 1) % size, 0, got, length, MPI_CHAR,
                 (rank + size - 1) % size, 0, world, MPI_STATUS_IGNORE);
    CHECK(got[length - 1] == (rank + size - 1) % size + 1 && got[length / 2] == 0);
}

PART(heap_and_stacks) {
    use_sparsely(static_cast<char*>(std::calloc(huge, 1)));
    std::vector<std::thread> threads(100);
    for (std::thread& thread : threads) {
        thread = std::thread([] { MPI_Wtime(); });
    }
    for (std::thread& thread : threads) {
        thread.join();
    }
}

PART(touches_all) {
    std::memset(reserve(huge), 1, huge);
}

int main(int argc, char** argv) {
    return run_case(argc, argv);
}
