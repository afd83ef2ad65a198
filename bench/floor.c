/* What no MPI can beat on this machine: two cores that pass a bare flag, and the fastest copy.
 *
 * Usage: mpirun -n 1 floor    (the rank needs two cores)
 * Prints "name<TAB>value<TAB>unit", like mpibench. Each figure is the best of many batches.
 * The copies have the sizes and places of the messages in mpibench's two streams.
 */
#include <mpi.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BATCHES = 200, TRIPS = 1000, SIZE = 8 << 20, GAP = 37 << 12 };

struct stream {
    void* (*copy)(void* to, const void* from, size_t size);
    char* memory;
    size_t piece, pieces;
};

static _Alignas(128) atomic_int ping;
static _Alignas(128) atomic_int pong;

static void* answer(void* unused) {
    for (int trip = 1; trip <= BATCHES * TRIPS; trip++) {
        while (atomic_load_explicit(&ping, memory_order_acquire) != trip) {
        }
        atomic_store_explicit(&pong, trip, memory_order_release);
    }
    return unused;
}

static void pass_flags(const void* unused) {
    (void)unused;
    int last = atomic_load_explicit(&ping, memory_order_relaxed);
    for (int trip = last + 1; trip <= last + TRIPS; trip++) {
        atomic_store_explicit(&ping, trip, memory_order_release);
        while (atomic_load_explicit(&pong, memory_order_acquire) != trip) {
        }
    }
}

/* Within one page of code, like the loop in libemulator/copy.cpp. */
__attribute__((noinline, aligned(2048))) static void* copy_words(void* destination,
                                                                 const void* source, size_t size) {
    volatile uint64_t* to = destination;
    const volatile uint64_t* from = source;
    for (size_t at = 0; at < size / sizeof *to; at += 64) {
#pragma GCC unroll 64
        for (size_t word = 0; word < 64; word++)
            to[at + word] = from[at + word];
    }
    return destination;
}

static void copy_pieces(const void* argument) {
    const struct stream* s = argument;
    for (size_t at = 0; at < s->pieces * s->piece; at += s->piece)
        s->copy(s->memory + SIZE + GAP + at, s->memory + at, s->piece);
}

static double best_seconds(void (*work)(const void*), const void* argument) {
    double best = 1e9;
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = MPI_Wtime();
        work(argument);
        double seconds = MPI_Wtime() - start;
        best = seconds < best ? seconds : best;
    }
    return best;
}

static double megabytes_per_second(char* memory, size_t piece, size_t pieces) {
    double library = best_seconds(copy_pieces, &(struct stream){memcpy, memory, piece, pieces});
    double words = best_seconds(copy_pieces, &(struct stream){copy_words, memory, piece, pieces});
    return (double)(pieces * piece) / (library < words ? library : words) / 1e6;
}

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    char* memory = aligned_alloc(4096, 2 * SIZE + GAP);
    pthread_t other;
    if (!memory || pthread_create(&other, NULL, answer, NULL) != 0)
        return MPI_Abort(MPI_COMM_WORLD, 1);
    memset(memory, 1, 2 * SIZE + GAP);
    printf("flag_pingpong\t%.3f\tus\n", best_seconds(pass_flags, NULL) / TRIPS / 2 * 1e6);
    pthread_join(other, NULL);
    printf("fastest_copy_64KiB\t%.0f\tMB/s\n", megabytes_per_second(memory, 64 << 10, 16));
    printf("fastest_copy_4MiB\t%.0f\tMB/s\n", megabytes_per_second(memory, 4 << 20, 2));
    return MPI_Finalize();
}
