// Does all the harm that a rank can. It uses the node's layout, so it runs on a node only.
#include "libsys/kernel.h"

#include "check.h"
#include "libchannel/block.h"

#include <random>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

using namespace barempi;

namespace {

std::mt19937_64 seeded() {
    return std::mt19937_64(std::stoul(arguments.at(0)));
}

/// Stays clear of the C library, whose data may be gone already.
void overwrite(MutableBytes memory, std::mt19937_64& random) {
    for (std::byte& each : memory) {
        static_cast<volatile std::byte&>(each) = static_cast<std::byte>(random());
    }
}

} // namespace

extern "C" std::byte __data_start[], _end[]; // NOLINT(bugprone-reserved-identifier)

/// Rank 0 overwrites its channels, the job's doorbells, its rings and its data, and wakes all who
/// might read them. The others wait for it.
CASE(scribble) {
    std::mt19937_64 random = seeded();
    auto& block = *pointer_to<channel::Block>(getauxval(sys::auxiliary::channel_block));
    auto& doorbells = *pointer_to<channel::DoorbellPage>(block.facts.doorbell_page);
    MPI_Barrier(world);
    if (rank != 0) {
        MPI_Barrier(world);
    }
    for (int round = 0; round < 10; round++) {
        overwrite(mutable_bytes_of(block).subspan(channel::block_read_only_size), random);
        overwrite(mutable_bytes_of(doorbells), random);
        overwrite({pointer_to(sys::layout::outbox), sizeof(channel::Outbox)}, random);
        overwrite({__data_start, _end}, random);
        sys::kernel::wake(doorbells.proxy.word());
        sys::kernel::wake(doorbells.mpi[1].word());
        sys::kernel::wait_any({}, sys::kernel::now() + 120 * millisecond);
    }
    sys::kernel::exit(sys::Cause::exited, 3);
}

/// Linux's calls and the kernel's, with arguments that are small, wild, or point at random bytes.
/// Left out are only those that would end this loop: by exit, a long wait, or the loss of its own
/// code. A wild pointer is for the kernel's calls alone, since liblinux would fault on it.
CASE(random_calls) {
    std::mt19937_64 random = seeded();
    constexpr Range playground{300 * gib, 300 * gib + 8 * mib};
    auto argument = [&] {
        const std::array<uint64_t, 5> kinds{random(), random() % 8, UINT64_MAX,
                                            random() % 16 * sys::page_size,
                                            playground.begin + random() % 2'000 * sys::page_size};
        return kinds[random() % kinds.size()];
    };
    int successes = 0;
    for (int count = std::stoi(arguments.at(1)); count > 0;) {
        using sys::Call;
        const Call call{sys::first_call + random() % 26};
        const uint64_t address = argument();
        const uint64_t bytes = argument();
        const bool hits_itself = address < playground.begin && bytes != 0;
        if (call == Call::space_stop || call == Call::thread_create || call == Call::thread_exit ||
            call == Call::thread_set || (call == Call::wait && address == 0) || hits_itself) {
            continue;
        }
        successes +=
            sys::kernel::call(call, argument(), address, bytes, argument(), argument()) >= 0 ? 1
                                                                                             : 0;
        count--;
    }
    CHECK(successes > 100);
}

/// Any Linux call at all, until one ends the rank.
CASE(random_linux_calls) {
    std::mt19937_64 random = seeded();
    static std::array<std::byte, 64 * kib> junk;
    for (int count = 0; count < 100'000; count++) {
        overwrite(std::span(junk).first(64), random);
        auto argument = [&] { return random() % 2 == 0 ? address_of(junk.data()) : random() % 5; };
        syscall(static_cast<long>(random() % 450), argument(), argument(), argument(), argument(),
                argument(), argument());
    }
}

int main(int argc, char** argv) {
    return run_case(argc, argv);
}
