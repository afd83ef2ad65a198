// Uses the kernel's own calls and the node's layout, so it runs on a node only.
#include "libsys/kernel.h"

#include "check.h"
#include "libchannel/block.h"
#include "test_arch.h"

#include <cfenv>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

using namespace barempi;
using sys::Access;
using sys::Error;
namespace kernel = sys::kernel;

namespace {

constexpr auto self = sys::SpaceId::self;
constexpr Range unused{300 * gib, 300 * gib + sys::page_size};

channel::Block& block() {
    return *pointer_to<channel::Block>(getauxval(sys::auxiliary::channel_block));
}

std::atomic<uint32_t> baton;

/// Without TLS or the C library, which know nothing of this thread.
[[noreturn]] void second_thread() {
    for (uint32_t turn = 1;; turn += 2) {
        while (baton.load() != turn) {
            kernel::wait({&baton, turn - 1});
        }
        baton++;
        kernel::wake(baton);
    }
}

} // namespace

/// The strings of the proxy's whole command line are still on the stack, after argv[0].
CASE(show_start) {
    const char* word = program_invocation_name;
    for (int count = 0; count < 6; count++, word += std::strlen(word) + 1) {
        std::printf("%s ", word);
    }
    std::printf("block %p core %u\n", static_cast<void*>(&block()), core_number());
}

CASE(bad_arguments_are_errors) {
    const std::atomic<uint32_t>& nowhere = *pointer_to<std::atomic<uint32_t>>(unused.begin);
    CHECK(kernel::space_create(sys::Priority::server, sys::CoreId{0}, 1).error() == Error::denied);
    CHECK(kernel::map_device(self, unused, 0) == Error::denied);
    CHECK(kernel::lend(self, unused, Access::all, 4 * mib) == Error::denied);
    CHECK(kernel::unmap(sys::SpaceId{1}, unused) == Error::denied);
    CHECK(kernel::call(sys::Call::log, 4 * mib, 1) == -static_cast<int>(Error::denied));
    CHECK(kernel::map(self, {unused.begin + 1, unused.end}, Access::read) == Error::invalid);
    CHECK(kernel::map(self, {0, sys::page_size}, Access::read) == Error::bad_address);
    CHECK(kernel::map(self, {sys::layout::alias(0), sys::layout::alias(1)}, Access::read) ==
          Error::bad_address);
    CHECK(kernel::protect(self, {address_of(&block()), address_of(&block()) + sys::page_size},
                          Access::all) == Error::denied);
    CHECK(kernel::move(self, {address_of(&block()), address_of(&block()) + sys::page_size},
                       unused.begin) == Error::denied);
    CHECK(kernel::move(self, unused, address_of(&block())) == Error::invalid);
    CHECK(kernel::move(self, unused, sys::layout::alias(0)) == Error::bad_address);
    CHECK(kernel::unmap_all(self, {pointer_to<Range>(unused.begin), 1}) == Error::bad_address);
    CHECK(kernel::unmap_all(self, std::vector(sys::max_unmap_ranges + 1, unused)) ==
          Error::invalid);
    CHECK(kernel::unmap(self, {unused.end, unused.begin}) == Error::bad_address);
    CHECK(kernel::wait({&nowhere, 0}) == Error::bad_address);
    CHECK(kernel::wait({&baton, 0}, kernel::now() + millisecond) == Error::timed_out);
    CHECK(kernel::thread_set(sys::ThreadSetting::tls, UINT64_MAX / 2) == Error::bad_address);
    CHECK(kernel::thread_create(self, sys::CoreId{63}, 4 * mib, 0) == Error::denied);
    CHECK(kernel::space_copy(self, unused, sys::SpaceId{0}).error() == Error::denied);
    CHECK(kernel::listen(nowhere, 0, 0) == Error::bad_address);
    CHECK(kernel::listen(baton, 0, sys::layout::alias(1)) == Error::bad_address);
    CHECK(kernel::thread_set(sys::ThreadSetting::trap_handler, UINT64_MAX) == Error::bad_address);
    for (const sys::Call call : {sys::Call::port, sys::Call::stage, sys::Call::restart}) {
        CHECK(kernel::error_of(kernel::call(call)) == Error::denied);
    }
    for (const sys::Call call :
         {sys::Call::alert, sys::Call::thread_trap, sys::Call::thread_resume}) {
        CHECK(kernel::error_of(kernel::call(call, unused.begin)) == Error::bad_address);
    }
}

/// For ranks that share a core, and so are preempted in the middle of this.
CASE(vector_state_and_tls_follow_a_thread) {
    static thread_local volatile int own = 0;
    const int rounding = rank % 2 == 0 ? FE_UPWARD : FE_DOWNWARD;
    const std::vector<int> in = pattern(rank + 1, 8);
    std::vector<int> out(8);
    own = rank;
    std::fesetround(rounding);
    MPI_Barrier(world);
    hold_in_vectors(in.data(), out.data(), 30'000'000);
    CHECK(in == out && own == rank && std::fegetround() == rounding);
}

/// Marks 4 MiB each of static data and of the heap with its rank, and waits for its input.
CASE(sign_memory) {
    constexpr size_t words = 4 * mib / sizeof(uint64_t);
    constexpr size_t per_page = sys::page_size / sizeof(uint64_t);
    alignas(sys::page_size) static volatile uint64_t data[words];
    auto* heap = static_cast<volatile uint64_t*>(std::aligned_alloc(sys::page_size, 4 * mib));
    for (size_t index = 0; index < words; index += per_page) {
        heap[index] = 0x5167'0000'5167 + rank;
        data[index] = heap[index];
        CHECK(data[index] == heap[index]);
    }
    MPI_Barrier(world);
    if (rank == 0) {
        std::puts("running");
        std::fflush(stdout);
        std::getchar();
    }
    MPI_Barrier(world);
}

/// For one rank on two cores.
CASE(threads_on_two_cores_wake_each_other) {
    alignas(16) static std::array<std::byte, 16 * kib> stack;
    CHECK(kernel::thread_create(self, sys::CoreId{0}, reinterpret_cast<uint64_t>(second_thread),
                                address_of(stack.end()) - stack_bias) == Error::none);
    for (uint32_t turn = 0; turn < 1'000; turn += 2) {
        baton++;
        kernel::wake(baton);
        CHECK(kernel::map(self, unused, Access::read_write) == Error::none &&
              kernel::unmap(self, unused) == Error::none);
        while (baton.load() != turn + 2) {
            kernel::wait({&baton, turn + 1});
        }
    }
}

/// For one rank on two cores. On AArch64 the large page is absent for a moment.
CASE(a_large_page_splits_under_a_running_thread) {
    alignas(16) static std::array<std::byte, 16 * kib> stack;
    static std::atomic<uint64_t> page;
    static std::atomic<uint64_t> seen;
    auto reader = +[] {
        for (;;) {
            if (const uint64_t address = page.load()) {
                seen = address + *pointer_to<volatile uint8_t>(address);
            }
        }
    };
    CHECK(kernel::thread_create(self, sys::CoreId{0}, reinterpret_cast<uint64_t>(reader),
                                address_of(stack.end()) - stack_bias) == Error::none);
    for (uint64_t at = unused.begin; at < unused.begin + 64 * mib; at += sys::large_page_size) {
        CHECK(kernel::map(self, {at, at + sys::large_page_size}, Access::read_write) ==
              Error::none);
        for (page = at; seen != at;) {
        }
        CHECK(kernel::unmap(self, {at + mib, at + sys::large_page_size}) == Error::none);
    }
}

/// For two ranks, each alone on a secondary core. Polling is what keeps them from ever sleeping.
CASE(a_busy_rank_never_enters_the_kernel) {
    const auto& entries = kernel::info().cores[core_number()].entries;
    auto bounce = [](int rounds) {
        for (int round = 0, word = 0; round < 2 * rounds; round++) {
            MPI_Request request;
            round % 2 == rank ? MPI_Isend(&word, 1, MPI_INT, 1 - rank, 0, world, &request)
                              : MPI_Irecv(&word, 1, MPI_INT, 1 - rank, 0, world, &request);
            for (int done = 0; done == 0;) {
                MPI_Test(&request, &done, MPI_STATUS_IGNORE);
            }
        }
    };
    bounce(2); // The first messages take memory.
    const uint32_t before = entries;
    for (const double end = MPI_Wtime() + 1.2;
         MPI_Wtime() < end;) { // Beyond one of mpirun's checks.
    }
    CHECK(before > 0 && entries == before);
    bounce(100);
    CHECK(entries == before);
    kernel::yield();
    CHECK(entries == before + 1);
}

/// Some ranks end one by one, while the rest sleep. Rank 0 prints how often the servers' core has
/// entered the kernel for each.
CASE(count_the_cost_of_endings) {
    constexpr int endings = 9;
    const sys::NodeInfo& info = kernel::info();
    MPI_Barrier(world);
    if (rank != 0) {
        MPI_Recv(nullptr, 0, MPI_INT, 0, 0, world, MPI_STATUS_IGNORE);
        return;
    }
    std::vector<uint32_t> costs;
    for (int other = 1; other < size; other++) {
        const uint32_t stopped = info.stopped_spaces;
        const uint32_t before = info.cores[0].entries;
        MPI_Send(nullptr, 0, MPI_INT, other, 0, world);
        if (other <= endings) {
            while (info.stopped_spaces == stopped) {
                kernel::wait({&info.stopped_spaces, stopped});
            }
            usleep(50'000);
            costs.push_back(info.cores[0].entries - before);
        }
    }
    for (const uint32_t cost : costs) {
        std::printf("%u\n", cost);
    }
}

/// For two ranks, each alone on a secondary core. A shootdown makes the other core enter the
/// kernel.
CASE(many_frees_share_a_shootdown) {
    MPI_Barrier(world);
    if (rank == 1) {
        for (int arrived = 0; arrived == 0;) {
            MPI_Iprobe(0, 0, world, &arrived, MPI_STATUS_IGNORE);
        }
        MPI_Recv(nullptr, 0, MPI_INT, 0, 0, world, MPI_STATUS_IGNORE);
        return;
    }
    const auto& entries = kernel::info().cores[core_number() + 1].entries;
    const uint32_t before = entries;
    std::vector<void*> blocks(600);
    std::ranges::generate(blocks, [] { return std::malloc(140'000); });
    for (void*& block : blocks) {
        block = std::realloc(block, 150'000); // NOLINT(bugprone-suspicious-realloc-usage)
        CHECK(block);
    }
    for (size_t first : {0, 1}) {
        for (size_t index = first; index < blocks.size(); index += 2) {
            std::free(blocks[index]);
        }
    }
    for (int step = 0; step < 600; step++) {
        CHECK(sbrk(128 * kib) != MAP_FAILED);
    }
    for (int step = 0; step < 600; step++) {
        sbrk(-128 * kib);
    }
    CHECK(entries - before < 40);
    MPI_Send(nullptr, 0, MPI_INT, 1, 0, world);
}

/// They grow in turn, so each is in the others' way.
CASE(growing_blocks_seldom_move) {
    constexpr size_t step = 16 * kib;
    constexpr size_t steps = 512;
    std::array<uint64_t, 3> blocks{};
    size_t moved = 0;
    for (size_t done = 0; done < steps; done++) {
        for (uint64_t& block : blocks) {
            const uint64_t old = block;
            block = address_of(std::realloc(pointer_to(old), (done + 1) * step));
            CHECK(block != 0);
            moved += block != old ? done : 0;
            *pointer_to<size_t>(block + done * step) = done;
        }
        CHECK(moved < 4 * steps * blocks.size());
    }
    for (size_t done = 0; done < steps * blocks.size(); done++) {
        CHECK(*pointer_to<size_t>(blocks[done / steps] + done % steps * step) == done % steps);
    }
}

CASE(thousands_of_holes_lose_no_addresses) {
    constexpr size_t piece = 20 * mib;
    constexpr size_t pieces = 10'000; // Most of the addresses that there are.
    auto reserve = [] {
        return mmap(nullptr, pieces * piece, 0, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    };
    auto* area = static_cast<char*>(reserve());
    CHECK(area != MAP_FAILED);
    for (size_t first : {0, 1}) {
        for (size_t index = first; index < pieces; index += 2) {
            munmap(area + index * piece, piece);
        }
    }
    CHECK(reserve() != MAP_FAILED);
}

/// Linux would put a guard there, and bring back what the file holds.
CASE(advice_that_cannot_be_followed_is_refused) {
    constexpr int guard_install = 102;
    const int file = open("/tmp/empty", O_CREAT | O_RDWR, 0600);
    void* copy = mmap(nullptr, sys::page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0);
    CHECK(copy != MAP_FAILED && unlink("/tmp/empty") == 0);
    for (int advice : {guard_install, MADV_DONTNEED}) {
        CHECK(madvise(copy, sys::page_size, advice) == -1 && errno == EINVAL);
    }
}

/// Takes so many mebibytes. No two pages of them may be the same memory.
CASE(every_page_is_its_own) {
    constexpr size_t words = sys::page_size / sizeof(size_t);
    const size_t pages = std::stoul(arguments.at(0)) * mib / sys::page_size;
    auto* memory = static_cast<volatile size_t*>(std::malloc(pages * sys::page_size));
    CHECK(memory);
    for (size_t page = 0; page < pages; page++) {
        memory[page * words] = page;
    }
    for (size_t page = 0; page < pages; page++) {
        CHECK(memory[page * words] == page);
    }
}

/// For two ranks. Rank 1 does what is named, and must crash for it.
CASE(trespass) {
    alignas(4) static auto data = return_instruction;
    const std::string& what = arguments.at(0);
    auto* mine = pointer_to<volatile int>(unused.begin);
    auto* theirs = pointer_to<volatile int>(sys::layout::alias(0) + unused.begin);
    kernel::map(self, unused, Access::read_write);
    *mine = 40 + rank;
    MPI_Barrier(world);
    CHECK(rank == 0 || *theirs == 40);
    MPI_Barrier(world);
    if (rank == 0 && what == "unmapped") {
        kernel::unmap(self, unused);
    } else if (rank == 0 && what == "moved") {
        kernel::move(self, unused, unused.end);
    } else if (rank == 0 && what == "hidden") {
        kernel::protect(self, unused, Access::none);
    }
    MPI_Barrier(world);
    if (rank == 0) {
        MPI_Barrier(world);
    } else if (what == "neighbour") {
        *theirs = 0;
    } else if (what == "unmapped" || what == "moved" || what == "hidden") {
        *mine = *theirs;
    } else if (what == "code") {
        *reinterpret_cast<volatile char*>(second_thread) = 0;
    } else if (what == "data") {
        reinterpret_cast<void (*)()>(data.data())();
    } else if (what == "proxy") {
        *reinterpret_cast<volatile char*>(&block().from_proxy) = 0;
    } else if (what == "kernel") {
        *mine = *pointer_to<volatile int>(kernel_code);
    } else if (what == "device") {
        reset_the_machine();
    }
}

CASE(forge_a_record) {
    put(block().from_rank.mpi_data, bytes_of(uint64_t{1} << 62 | 1));
    std::puts("this rings the proxy");
    MPI_Recv(nullptr, 0, MPI_INT, 0, 0, world, MPI_STATUS_IGNORE);
}

int main(int argc, char** argv) {
    return run_case(argc, argv);
}
