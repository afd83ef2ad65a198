/* mpibench: time-bounded, self-verifying MPI microbenchmarks (C11, MPI-3).
 *
 * Usage: mpirun -n RANKS mpibench [FIGURE...]    (a prefix selects a family)
 * Prints "name<TAB>value<TAB>unit" per figure; 1 MB is 10^6 bytes.
 * With MPIBENCH_LINE set, for ranks on one machine, a figure is followed by "line_NAME": the
 * time in which a bare cache line passed between two ranks while that figure was measured.
 * Exits 1 on a wrong payload byte and 2 on bad usage.
 */
#include <mpi.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define WORLD MPI_COMM_WORLD

enum { KIB = 1024, MIB = 1024 * KIB, PAGE = 4 * KIB, BUFFER = 8 * MIB };
enum { MAX_WINDOW = 64, MIN_REPEATS = 8, MIN_BATCHES = 3, MAX_BATCHES = 1000 };
enum { LINE_PASSES = 200 };
enum { QUANTUM_STEPS = 20000, MAX_QUANTA = 50000 };

static const double BATCH_S = 0.0005; /* shortest batch worth timing */
static const double FIGURE_S = 0.7;   /* time budget of one figure */
static const double NOISE_S = 1.5;
static const uint64_t MIX = 0x9e3779b97f4a7c15u; /* an odd multiplier that spreads bits */

enum kind {
    PINGPONG,
    STREAM,
    RATE,
    BARRIER,
    ALLREDUCE,
    IALLREDUCE,
    PERSISTENT,
    BCAST,
    ALLTOALL,
    MEMCPY
};

struct figure {
    const char* name;
    enum kind kind;
    int bytes;  /* per message */
    int window; /* messages per operation, each in its own part of the buffer */
};

static const struct figure FIGURES[] = {
    {"pingpong_8B", PINGPONG, 8, 1},
    {"pingpong_4KiB", PINGPONG, 4 * KIB, 1},
    {"pingpong_64KiB", PINGPONG, 64 * KIB, 1},
    {"stream_64KiB", STREAM, 64 * KIB, 16},
    {"stream_4MiB", STREAM, 4 * MIB, 2},
    {"rate_8B", RATE, 8, MAX_WINDOW},
    {"barrier", BARRIER, 0, 1},
    {"allreduce_8B", ALLREDUCE, 8, 1},
    {"iallreduce_8B", IALLREDUCE, 8, 1},
#if MPI_VERSION >= 4
    {"persistent_allreduce_8B", PERSISTENT, 8, 1},
#endif
    {"allreduce_1MiB", ALLREDUCE, MIB, 1},
    {"bcast_8B", BCAST, 8, 1},
    {"bcast_1MiB", BCAST, MIB, 1},
    {"alltoall_4KiB", ALLTOALL, 4 * KIB, 1},
    {"memcpy_4MiB", MEMCPY, 4 * MIB, 2}, /* same footprint as stream_4MiB */
};
static const char* const NOISE[] = {"noise_median", "noise_p999", "noise_lost"};

static int rank, ranks, last;
static unsigned char *tx, *rx;
static MPI_Request planned; /* the persistent allreduce of one double */
static atomic_long* line;   /* in shared memory, with MPIBENCH_LINE */

static void fail(const char* name, const char* what, size_t at) {
    fprintf(stderr, "mpibench: %s: rank %d: %s %lu\n", name, rank, what, (unsigned long)at);
    MPI_Abort(WORLD, 1);
    exit(1);
}

/* Payloads depend on sender, round and position, so stale or misplaced data shows. */
static uint64_t pattern(int sender, int round, size_t word) {
    uint64_t x = (((uint64_t)sender << 40 | (uint64_t)round << 32) + word + 1) * MIX;
    return x ^ x >> 29;
}

/* Reductions use 32-bit integers held in doubles: their sums are exact in any order. */
static double summand(int sender, int round, size_t word) {
    return (double)(uint32_t)pattern(sender, round, word);
}

static bool is_reduction(const struct figure* f) {
    return f->kind == ALLREDUCE || f->kind == IALLREDUCE || f->kind == PERSISTENT;
}

static size_t words(const struct figure* f) {
    return (size_t)f->bytes / 8 * (size_t)(f->kind == ALLTOALL ? ranks : f->window);
}

static void fill(const struct figure* f, int round) {
    for (size_t i = 0, n = words(f); i < n; i++) {
        if (is_reduction(f))
            ((double*)tx)[i] = summand(rank, round, i);
        else
            ((uint64_t*)tx)[i] = pattern(rank, round, i);
    }
    memset(rx, 0xa5, words(f) * 8);
}

static bool receives(const struct figure* f) {
    switch (f->kind) {
    case PINGPONG:
        return rank == 0 || rank == last;
    case STREAM:
    case RATE:
        return rank == last;
    case BCAST:
        return rank != 0;
    case MEMCPY:
        return rank == 0;
    default:
        return true;
    }
}

static void verify(const struct figure* f, int round) {
    size_t block = (size_t)f->bytes / 8;
    for (size_t i = 0, n = receives(f) ? words(f) : 0; i < n; i++) {
        bool ok;
        if (is_reduction(f)) {
            double sum = 0;
            for (int r = 0; r < ranks; r++)
                sum += summand(r, round, i);
            ok = ((double*)rx)[i] == sum;
        } else if (f->kind == ALLTOALL) {
            size_t source = (size_t)rank * block + i % block;
            ok = ((uint64_t*)rx)[i] == pattern((int)(i / block), round, source);
        } else {
            ok = ((uint64_t*)rx)[i] == pattern(f->kind == PINGPONG ? last - rank : 0, round, i);
        }
        if (!ok)
            fail(f->name, "wrong data in the word at byte", i * 8);
    }
}

static void pingpong(int bytes) {
    MPI_Status status;
    if (rank == 0) {
        MPI_Send(tx, bytes, MPI_BYTE, last, 0, WORLD);
        MPI_Recv(rx, bytes, MPI_BYTE, last, 0, WORLD, &status);
    } else if (rank == last) {
        MPI_Recv(rx, bytes, MPI_BYTE, 0, 0, WORLD, &status);
        MPI_Send(tx, bytes, MPI_BYTE, 0, 0, WORLD);
    }
}

/* One window of nonblocking messages, then an empty acknowledgement. */
static void stream(int bytes, int window) {
    MPI_Request requests[MAX_WINDOW];
    MPI_Status statuses[MAX_WINDOW];
    if (rank == 0) {
        for (int i = 0; i < window; i++)
            MPI_Isend(tx + i * bytes, bytes, MPI_BYTE, last, 0, WORLD, &requests[i]);
        MPI_Waitall(window, requests, statuses);
        MPI_Recv(rx, 0, MPI_BYTE, last, 1, WORLD, statuses);
    } else if (rank == last) {
        for (int i = 0; i < window; i++)
            MPI_Irecv(rx + i * bytes, bytes, MPI_BYTE, 0, 0, WORLD, &requests[i]);
        MPI_Waitall(window, requests, statuses);
        MPI_Send(tx, 0, MPI_BYTE, 0, 1, WORLD);
    }
}

static void operate(const struct figure* f) {
    static void* (*volatile copy)(void*, const void*, size_t) = memcpy; /* never elided */
    int n = f->bytes;
    MPI_Request request;
    switch (f->kind) {
    case PINGPONG:
        pingpong(n);
        break;
    case STREAM:
    case RATE:
        stream(n, f->window);
        break;
    case BARRIER:
        MPI_Barrier(WORLD);
        break;
    case ALLREDUCE:
        MPI_Allreduce(tx, rx, n / 8, MPI_DOUBLE, MPI_SUM, WORLD);
        break;
    case IALLREDUCE:
        MPI_Iallreduce(tx, rx, n / 8, MPI_DOUBLE, MPI_SUM, WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        break;
    case PERSISTENT:
        MPI_Start(&planned);
        MPI_Wait(&planned, MPI_STATUS_IGNORE);
        break;
    case BCAST:
        MPI_Bcast(rank == 0 ? tx : rx, n, MPI_BYTE, 0, WORLD);
        break;
    case ALLTOALL:
        MPI_Alltoall(tx, n, MPI_BYTE, rx, n, MPI_BYTE, WORLD);
        break;
    case MEMCPY:
        for (int i = 0; rank == 0 && i < f->window; i++)
            copy(rx + i * n, tx + i * n, (size_t)n);
        break;
    }
}

/* Every rank gets the same answer, so all take the same number of batches. */
static double worst(double mine) {
    double all;
    MPI_Allreduce(&mine, &all, 1, MPI_DOUBLE, MPI_MAX, WORLD);
    return all;
}

/* Seconds the slowest rank takes for `repeats` operations. */
static double batch(const struct figure* f, long repeats) {
    MPI_Barrier(WORLD);
    double start = MPI_Wtime();
    for (long i = 0; i < repeats; i++)
        operate(f);
    return worst(MPI_Wtime() - start);
}

/* Seconds for one pass of the line between the first rank and the last. */
static double pass_line(void) {
    static long passes;
    MPI_Barrier(WORLD);
    double start = MPI_Wtime();
    for (int i = 0; i < LINE_PASSES; i++, passes++) {
        if (rank == (passes % 2 ? last : 0)) {
            while (atomic_load(line) != passes) {
            }
            atomic_store_explicit(line, passes + 1, memory_order_release);
        }
    }
    return worst(MPI_Wtime() - start) / LINE_PASSES;
}

static MPI_Win share_line(void) {
    MPI_Win window;
    MPI_Aint size;
    int unit;
    MPI_Win_allocate_shared(rank == 0 ? PAGE : 0, 1, MPI_INFO_NULL, WORLD, &line, &window);
    MPI_Win_shared_query(window, 0, &size, &unit, &line);
    line += PAGE / 2 / sizeof *line; /* away from whatever the MPI keeps beside it */
    if (rank == 0)
        atomic_store(line, 0);
    return window;
}

static int ascending(const void* a, const void* b) {
    double x = *(const double*)a, y = *(const double*)b;
    return (x > y) - (x < y);
}

static double median(double* samples, size_t n) {
    qsort(samples, n, sizeof *samples, ascending);
    return (samples[(n - 1) / 2] + samples[n / 2]) / 2;
}

static void report(const char* name, double value, const char* unit) {
    if (rank == 0) {
        printf("%s\t%.3f\t%s\n", name, value, unit);
        fflush(stdout);
    }
}

static void measure(const struct figure* f) {
    /* A checked warm-up, which also pays the first-use costs. */
    fill(f, 0);
    batch(f, 1);
    verify(f, 0);

    /* Batches are short, so that most escape interference. One that proves too short,
     * or holds too few operations to hide the skew between ranks, restarts sampling. */
    static double samples[MAX_BATCHES], passes[MAX_BATCHES];
    size_t n = 0;
    long repeats = 1;
    fill(f, 1);
    double start = MPI_Wtime();
    while (n < MIN_BATCHES || (n < MAX_BATCHES && worst(MPI_Wtime() - start) < FIGURE_S)) {
        double seconds = batch(f, repeats);
        passes[n] = line ? pass_line() : 0;
        samples[n++] = seconds / (double)repeats;
        if (seconds < (repeats < MIN_REPEATS ? MIN_REPEATS * BATCH_S : BATCH_S)) {
            repeats *= 2;
            n = 0;
        }
    }
    verify(f, 1);

    double us = median(samples, n) * 1e6;
    if (f->kind == STREAM || f->kind == MEMCPY)
        report(f->name, f->bytes * f->window / us, "MB/s");
    else if (f->kind == RATE)
        report(f->name, f->window / us * 1e3, "kmsg/s");
    else
        report(f->name, f->kind == PINGPONG ? us / 2 : us, "us");
    if (line) {
        char name[64];
        snprintf(name, sizeof name, "line_%s", f->name);
        report(name, median(passes, n) * 1e9, "ns");
    }
}

static bool starts_with(const char* name, const char* prefix) {
    return strncmp(name, prefix, strlen(prefix)) == 0;
}

static bool selected(const char* name, char** prefixes, int n) {
    for (int i = 0; i < n; i++)
        if (starts_with(name, prefixes[i]))
            return true;
    return n == 0;
}

static bool known(const char* prefix) {
    bool found = false;
    for (size_t i = 0; i < COUNT(FIGURES); i++)
        found |= starts_with(FIGURES[i].name, prefix);
    for (size_t i = 0; i < COUNT(NOISE); i++)
        found |= starts_with(NOISE[i], prefix);
    return found;
}

/* All ranks time back-to-back quanta of fixed work; each figure is the worst rank's.
 * Time lost is whatever the quanta took beyond their median. */
static void noise(char** prefixes, int count) {
    static volatile uint64_t state = 1;
    double *quanta = memset(rx, 0, MAX_QUANTA * sizeof *quanta), lost = 0;
    size_t n = 0;

    MPI_Barrier(WORLD);
    double start = MPI_Wtime(), now = start;
    while (n < MAX_QUANTA && now - start < NOISE_S) {
        uint64_t x = state;
        for (int i = 0; i < QUANTUM_STEPS; i++)
            x = (x ^ x >> 29) * MIX;
        state = x;
        double before = now;
        now = MPI_Wtime();
        quanta[n++] = now - before;
    }

    double typical = median(quanta, n);
    for (size_t i = n / 2; i < n; i++)
        lost += quanta[i] - typical;
    double values[] = {typical * 1e6, quanta[n * 999 / 1000] * 1e6, lost / (now - start) * 100};
    for (size_t i = 0; i < COUNT(NOISE); i++)
        if (selected(NOISE[i], prefixes, count))
            report(NOISE[i], worst(values[i]), i == 2 ? "%" : "us");
}

static int run(char** prefixes, int count) {
    for (int i = 0; i < count; i++) {
        if (!known(prefixes[i])) {
            if (rank == 0)
                fprintf(stderr, "mpibench: unknown figure '%s'\n", prefixes[i]);
            return 2;
        }
    }
    if (ranks < 2 || ranks > BUFFER / (4 * KIB)) {
        if (rank == 0)
            fprintf(stderr, "mpibench: needs 2 to %d ranks\n", BUFFER / (4 * KIB));
        return 2;
    }

    /* Buffers a power of two apart would collide in QEMU's direct-mapped software TLB. */
    size_t gap = 37 * PAGE, size = 2 * BUFFER + gap + PAGE;
    unsigned char* memory = malloc(size);
    if (!memory)
        fail("setup", "cannot allocate a buffer of size", size);
    tx = memory + (PAGE - (uintptr_t)memory % PAGE);
    rx = tx + BUFFER + gap;
#if MPI_VERSION >= 4
    MPI_Allreduce_init(tx, rx, 1, MPI_DOUBLE, MPI_SUM, WORLD, MPI_INFO_NULL, &planned);
#endif
    MPI_Win window = getenv("MPIBENCH_LINE") ? share_line() : MPI_WIN_NULL;

    for (size_t i = 0; i < COUNT(FIGURES); i++)
        if (selected(FIGURES[i].name, prefixes, count))
            measure(&FIGURES[i]);
    for (size_t i = 0; i < COUNT(NOISE); i++) {
        if (selected(NOISE[i], prefixes, count)) {
            noise(prefixes, count);
            break;
        }
    }
    if (MPI_VERSION >= 4)
        MPI_Request_free(&planned);
    if (line)
        MPI_Win_free(&window);
    free(memory);
    return 0;
}

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    last = ranks - 1;
    int status = run(argv + 1, argc > 0 ? argc - 1 : 0);
    MPI_Finalize();
    return status;
}
