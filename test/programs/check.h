// What the test programs share. Each holds named cases, and runs the one that its first argument
// names.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mpi.h>
#include <numeric>
#include <string>
#include <vector>

#define CHECK(condition) check(static_cast<bool>(condition), #condition, __LINE__)
#define CASE(name)                                                                                 \
    static void name();                                                                            \
    static const bool name##_is_listed = (cases.emplace_back(#name, name), true);                  \
    static void name()
/// One that does not check itself, or needs arguments: only a test that names it runs it.
#define PART(name) CASE(name)

inline std::vector<std::pair<std::string, void (*)()>> cases;
inline std::vector<std::string> arguments; // After the case's name.
inline int rank;
inline int size;
inline const auto world = MPI_COMM_WORLD;

inline void check(bool holds, const char* condition, int line) {
    if (!holds) {
        std::fprintf(stderr, "rank %d, line %d: %s does not hold\n", rank, line, condition);
        MPI_Abort(world, 99);
    }
}

/// Different for each seed and at each place.
inline std::vector<int> pattern(int seed, size_t count) {
    std::vector<int> values(count);
    std::iota(values.begin(), values.end(), seed % 2'000 * 1'000'003);
    return values;
}

inline int run_case(int argc, char** argv) {
    for (const auto& [name, function] : cases) {
        if (argc > 1 && name == argv[1]) {
            arguments.assign(argv + 2, argv + argc);
            int level = name.starts_with("threads_") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
            MPI_Init_thread(&argc, &argv, level, &level);
            MPI_Comm_rank(world, &rank);
            MPI_Comm_size(world, &size);
            function();
            return MPI_Finalize();
        }
    }
    return 64;
}
