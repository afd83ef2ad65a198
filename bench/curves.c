/* Points for the plots: ping-pong against size, and the distribution of a fixed piece of work.
 *
 * Usage: mpirun -n 2 curves
 * Prints "latency_BYTES" and "noise_PERCENTILE" as "name<TAB>value<TAB>unit", like mpibench.
 */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD

enum { LARGEST = 4 << 20, BATCHES = 15, QUANTA = 20000 };

static int rank;

static int ascending(const void* a, const void* b) {
    double x = *(const double*)a, y = *(const double*)b;
    return (x > y) - (x < y);
}

static void ping_pong(char* out, char* in, int bytes) {
    double samples[BATCHES];
    const int trips = 1 + 2000000 / (bytes + 4000);
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = MPI_Wtime();
        for (int leg = 0; leg < 2 * trips; leg++) {
            if (leg % 2 == rank)
                MPI_Send(out, bytes, MPI_BYTE, 1 - rank, 0, WORLD);
            else
                MPI_Recv(in, bytes, MPI_BYTE, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
        }
        samples[batch] = (MPI_Wtime() - start) / trips / 2;
    }
    qsort(samples, BATCHES, sizeof *samples, ascending);
    if (rank == 0)
        printf("latency_%d\t%.3f\tus\n", bytes, samples[BATCHES / 2] * 1e6);
}

static void noise(void) {
    static const double percentiles[] = {50, 75, 90, 95, 99, 99.5, 99.9, 99.95};
    static double quanta[QUANTA];
    static volatile uint64_t state = 1;
    for (int index = 0; index < QUANTA; index++) {
        double start = MPI_Wtime();
        uint64_t x = state;
        for (int step = 0; step < 20000; step++)
            x = (x ^ x >> 29) * 0x9e3779b97f4a7c15u;
        state = x;
        quanta[index] = MPI_Wtime() - start;
    }
    qsort(quanta, QUANTA, sizeof *quanta, ascending);
    for (size_t at = 0; rank == 0 && at < sizeof percentiles / sizeof *percentiles; at++)
        printf("noise_%g\t%.3f\tus\n", percentiles[at],
               quanta[(int)(percentiles[at] / 100 * QUANTA)] * 1e6);
}

int main(int argc, char** argv) {
    const size_t apart = LARGEST + (37 << 12); /* As in mpibench. */
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    char* memory = memset(malloc(2 * apart), 1, 2 * apart);
    for (int bytes = 4; bytes <= LARGEST; bytes *= 4)
        ping_pong(memory, memory + apart, bytes);
    noise();
    return MPI_Finalize();
}
