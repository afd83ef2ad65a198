/* What no MPI can beat on this machine: two cores that pass a bare flag, and the fastest copy.
 *
 * Usage: mpirun -n 1 floor    (the rank needs two cores)
 * Prints "name<TAB>value<TAB>unit", like mpibench. Each figure is the best of many batches.
 */
#include <mpi.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BATCHES = 200, TRIPS = 1000, SIZE = 8 << 20, GAP = 37 << 12 };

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

static void pass_flags(char* to, const char* from) {
    (void)to, (void)from;
    for (int count = 0; count < TRIPS; count++) {
        int trip = atomic_load_explicit(&ping, memory_order_relaxed) + 1;
        atomic_store_explicit(&ping, trip, memory_order_release);
        while (atomic_load_explicit(&pong, memory_order_acquire) != trip) {
        }
    }
}

static void copy_with_library(char* to, const char* from) {
    memcpy(to, from, SIZE);
}

static void copy_words(char* to, const char* from) {
    for (size_t at = 0; at < SIZE; at += 512) {
#pragma GCC unroll 64
        for (size_t word = 0; word < 64; word++)
            ((volatile uint64_t*)(to + at))[word] = ((const volatile uint64_t*)(from + at))[word];
    }
}

static double best_seconds(void (*work)(char*, const char*), char* memory) {
    double best = 1e9;
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = MPI_Wtime();
        work(memory + SIZE + GAP, memory);
        double seconds = MPI_Wtime() - start;
        best = seconds < best ? seconds : best;
    }
    return best;
}

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    char* memory = aligned_alloc(4096, 2 * SIZE + GAP);
    pthread_t other;
    if (!memory || pthread_create(&other, NULL, answer, NULL) != 0)
        return MPI_Abort(MPI_COMM_WORLD, 1);
    memset(memory, 1, 2 * SIZE + GAP);
    printf("flag_pingpong\t%.3f\tus\n", best_seconds(pass_flags, memory) / TRIPS / 2 * 1e6);
    pthread_join(other, NULL);
    double library = best_seconds(copy_with_library, memory);
    double words = best_seconds(copy_words, memory);
    printf("fastest_copy\t%.0f\tMB/s\n", SIZE / (library < words ? library : words) / 1e6);
    return MPI_Finalize();
}
