// The MPI program behind barempi check: selftest node|network SECONDS. It prints figures, each as a
// name and a number on a line, and leaves the judging to the host.
#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <mpi.h>
#include <sched.h>
#include <span>
#include <string_view>
#include <sys/sysinfo.h>
#include <vector>

namespace {

int rank = 0;
int ranks = 0;

double combined(double own, MPI_Op how) {
    MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_DOUBLE, how, MPI_COMM_WORLD);
    return own;
}

void report(const char* name, double own, MPI_Op how = MPI_SUM) {
    if (const double value = combined(own, how); rank == 0) {
        std::printf("%s %.17g\n", name, value);
        std::fflush(stdout);
    }
}

/// Calls `step(0)`, `step(1)` and so on for some time, and at least once. Returns how often.
template <typename Step> uint64_t repeat_for(double seconds, Step step) {
    MPI_Barrier(MPI_COMM_WORLD);
    uint64_t count = 0;
    for (const double end = MPI_Wtime() + seconds; count == 0 || MPI_Wtime() < end; count++) {
        step(count);
    }
    return count;
}

/// Every word differs from all others, and the next round has its complement.
uint64_t pattern(uint64_t index, uint64_t round) {
    const uint64_t bits = (index + (uint64_t(rank) << 40) + (round / 2 << 48)) * 0x9e3779b97f4a7c15;
    return round % 2 == 0 ? bits : ~bits;
}

/// It writes all before it reads any, so that two addresses for one cell show.
void test_memory(double seconds) {
    constexpr size_t block_words = size_t{128} * 1024;
    struct sysinfo node {};
    MPI_Barrier(MPI_COMM_WORLD);
    sysinfo(&node);
    const double share =
        combined(0.9 * static_cast<double>(node.freeram) * node.mem_unit / ranks, MPI_MIN);
    std::vector<std::unique_ptr<volatile uint64_t[]>> blocks;
    // A slow node tests as much as it has the time for.
    for (const double end = MPI_Wtime() + seconds / 3;
         static_cast<double>((blocks.size() + 1) * block_words * 8) < share && MPI_Wtime() < end;) {
        if (!blocks.emplace_back(new (std::nothrow) uint64_t[block_words])) {
            blocks.pop_back();
            break;
        }
    }
    double errors = 0;
    const double start = MPI_Wtime();
    const uint64_t rounds = repeat_for(seconds / 2, [&](uint64_t round) {
        for (uint64_t index = 0; const auto& block : blocks) {
            for (size_t at = 0; at < block_words; at++) {
                block[at] = pattern(index++, round);
            }
        }
        for (uint64_t index = 0; const auto& block : blocks) {
            for (size_t at = 0; at < block_words; at++) {
                errors += block[at] != pattern(index++, round) ? 1 : 0;
            }
        }
    });
    const auto bytes = static_cast<double>(blocks.size() * block_words * 8);
    report("memory_rate", 2 * bytes * static_cast<double>(rounds) / (MPI_Wtime() - start));
    report("memory_bytes", bytes);
    report("memory_errors", errors);
}

/// A map that spreads any wrong bit, with both kinds of arithmetic.
uint64_t compute(size_t steps) {
    volatile double seed = 0.25;
    std::array<double, 8> values{};
    for (size_t lane = 0; lane < values.size(); lane++) {
        values[lane] = seed + 0.01 * static_cast<double>(lane);
    }
    uint64_t digest = 0;
    for (size_t step = 0; step < steps; step++) {
        for (double& value : values) {
            value = 3.9 * value * (1 - value);
        }
        digest = digest * 1'000'003 + std::bit_cast<uint64_t>(values[step % values.size()]);
    }
    return digest;
}

void test_cores(double seconds) {
    constexpr size_t steps = 20'000;
    uint64_t expected = compute(steps);
    MPI_Bcast(&expected, 1, MPI_UINT64_T, 0, MPI_COMM_WORLD);
    double errors = 0;
    const double start = MPI_Wtime();
    const uint64_t rounds =
        repeat_for(seconds, [&](uint64_t) { errors += compute(steps) != expected ? 1 : 0; });
    const double rate = static_cast<double>(rounds * steps * 8 * 3) / (MPI_Wtime() - start);
    report("slowest_core", rate, MPI_MIN);
    report("fastest_core", rate, MPI_MAX);
    report("core_errors", errors);
}

/// What one rank writes for the others, with each word on a cache line of its own.
struct Post {
    struct alignas(128) Word : std::atomic<uint64_t> {};

    Word data, flag, is_inside, guarded, total, time;
};

/// The three patterns that libmpi's rings, doorbells and locks rest on.
void test_ordering(double seconds, std::span<Post> posts) {
    using enum std::memory_order;
    Post& own = posts[rank];
    const Post& before = posts[(rank + ranks - 1) % ranks];
    const Post& partner = posts[std::min(rank ^ 1, ranks - 1)];
    Post::Word& guarded = posts[rank & ~1].guarded;
    double errors = 0;
    uint64_t entries = 0;
    uint64_t count = 0;
    repeat_for(seconds, [&](uint64_t) {
        for (const uint64_t last = count + 1000; count < last;) {
            // Data that was written before a release is there after the acquire.
            own.data.store(++count, relaxed);
            own.flag.store(count, release);
            const uint64_t flag = before.flag.load(acquire);
            errors += before.data.load(relaxed) < flag ? 1 : 0;
            // Of two that announce and then look, at least one sees the other.
            own.is_inside.store(1, relaxed);
            std::atomic_thread_fence(seq_cst);
            if (&partner == &own || partner.is_inside.load(acquire) == 0) {
                guarded.store(guarded.load(relaxed) + 1, relaxed);
                entries++;
            }
            own.is_inside.store(0, release);
            // No atomic addition is lost.
            posts[0].total.fetch_add(1, relaxed);
        }
    });
    const double rounds = combined(static_cast<double>(count), MPI_SUM);
    const double lost = combined(static_cast<double>(entries) -
                                     static_cast<double>(rank % 2 == 0 ? guarded.load() : 0),
                                 MPI_SUM);
    report("ordering_rounds", rounds, MPI_MAX);
    report("ordering_errors",
           errors + (rank == 0
                         ? std::abs(lost) + std::abs(rounds - static_cast<double>(posts[0].total))
                         : 0));
}

/// No core's clock may show an earlier time than one that any core has read already.
void test_clocks(double seconds, std::span<Post> posts) {
    double errors = 0;
    repeat_for(seconds, [&](uint64_t round) {
        const auto seen = std::bit_cast<double>(posts[round % ranks].time.load());
        sched_yield(); // A processor may read its counter ahead of a load, but not ahead of a call.
        const double now = MPI_Wtime();
        errors += now < seen ? 1 : 0;
        posts[rank].time.store(std::bit_cast<uint64_t>(now));
    });
    report("clock_errors", errors);
}

void test_node(double seconds) {
    Post* posts = nullptr;
    MPI_Win window = MPI_WIN_NULL;
    MPI_Aint size = rank == 0 ? static_cast<MPI_Aint>(ranks * sizeof(Post)) : 0;
    int unit = 0;
    MPI_Win_allocate_shared(size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &posts, &window);
    MPI_Win_shared_query(window, 0, &size, &unit, &posts);
    if (rank == 0) {
        std::uninitialized_value_construct_n(posts, ranks);
    }
    report("clock_at_start", MPI_Wtime(), MPI_MAX);
    test_memory(0.55 * seconds);
    test_cores(0.2 * seconds);
    test_ordering(0.2 * seconds, {posts, static_cast<size_t>(ranks)});
    test_clocks(0.05 * seconds, {posts, static_cast<size_t>(ranks)});
    report("clock_at_end", MPI_Wtime(), MPI_MAX);
    MPI_Win_free(&window);
}

/// Sends a message there and back for some time, and returns the seconds that one way takes. Its
/// first word counts the rounds, and is 0 in the last.
double bounce(double seconds, size_t words, double& errors) {
    std::vector<uint64_t> message(words);
    const auto count = static_cast<int>(words);
    const auto content = [](size_t index, uint64_t round) {
        return (index * 0x9e3779b97f4a7c15 | 1) * round;
    };
    double spent = 0;
    uint64_t rounds = 0;
    MPI_Barrier(MPI_COMM_WORLD);
    for (const double end = MPI_Wtime() + seconds; rounds == 0 || message[0] != 0; rounds++) {
        if (rank == 1) {
            MPI_Recv(message.data(), count, MPI_UINT64_T, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            MPI_Send(message.data(), count, MPI_UINT64_T, 0, 0, MPI_COMM_WORLD);
            continue;
        }
        const uint64_t round = rounds == 0 || MPI_Wtime() < end ? rounds + 1 : 0;
        std::vector<uint64_t> sent(words);
        for (size_t index = 0; index < words; index++) {
            sent[index] = content(index, round);
        }
        const double start = MPI_Wtime();
        MPI_Sendrecv(sent.data(), count, MPI_UINT64_T, 1, 0, message.data(), count, MPI_UINT64_T, 1,
                     0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        spent += MPI_Wtime() - start;
        for (size_t index = 0; index < words; index++) {
            errors += message[index] != sent[index] ? 1 : 0;
        }
    }
    return combined(spent / static_cast<double>(2 * rounds), MPI_MAX);
}

double resent_packets() {
    int index = 0;
    int count = 0;
    unsigned long long value = 0;
    MPI_T_pvar_session session{};
    MPI_T_pvar_handle handle{};
    MPI_T_init_thread(MPI_THREAD_SINGLE, &count);
    MPI_T_pvar_get_index("resent_packets", MPI_T_PVAR_CLASS_COUNTER, &index);
    MPI_T_pvar_session_create(&session);
    MPI_T_pvar_handle_alloc(session, index, nullptr, &handle, &count);
    MPI_T_pvar_read(session, handle, &value);
    return static_cast<double>(value);
}

void test_network(double seconds) {
    constexpr size_t words = size_t{128} * 1024;
    double errors = 0;
    report("latency", bounce(seconds / 3, 1, errors), MPI_MAX);
    report("network_rate", words * 8 / bounce(seconds * 2 / 3, words, errors), MPI_MAX);
    report("network_errors", errors);
    report("resent_packets", resent_packets());
}

} // namespace

int main(int argc, char** argv) {
    if (argc != 3) {
        std::fputs("barempi check runs this program\n", stderr);
        return 2;
    }
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const double seconds = std::strtod(argv[2], nullptr);
    std::string_view(argv[1]) == "node" ? test_node(seconds) : test_network(seconds);
    report("done", 1);
    MPI_Finalize();
}
