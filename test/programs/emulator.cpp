// Shows whether libemulator tunes a rank, and checks that long messages arrive either way.
#include "check.h"
#include "libemulator/copy.h"
#include "libsys/abi.h"

#include <sys/mman.h>

namespace {

using namespace barempi;

PART(show_tuning) {
    // A large mapping starts on a large page unless the rank's mappings are skewed.
    const auto* mapping = static_cast<const std::byte*>(
        mmap(nullptr, 8 * mib, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    CHECK(mapping != MAP_FAILED);
    const bool is_skewed = address_of(mapping) % sys::large_page_size != 0;

    constexpr int count = 300'000;
    std::vector<int> values = pattern(rank, count);
    MPI_Sendrecv_replace(values.data(), count, MPI_INT, 1 - rank, 0, 1 - rank, 0, world,
                         MPI_STATUS_IGNORE);
    CHECK(values == pattern(1 - rank, count));
    MPI_Allreduce(MPI_IN_PLACE, values.data(), count, MPI_INT, MPI_MAX, world);
    CHECK(values == pattern(1, count));

    emulator::prefetch_for_writing(std::as_writable_bytes(std::span(values)));
    CHECK(values == pattern(1, count));

    std::printf("%s, %s\n", is_skewed ? "skewed" : "not skewed",
                emulator::would_collide(mapping, mapping) ? "checks" : "no checks");
}

} // namespace

int main(int argc, char** argv) {
    return run_case(argc, argv);
}
