/* between: what mpibench does not measure between nodes.
 *
 *   between allreduce|bcast COUNT   makes that many calls of 256 KiB, for whoever counts the bytes
 *   between overlap compute|sleep   how much of a 4 MiB message's time is hidden behind either
 *   between file PATH               the rates of writing and reading 32 MiB
 *
 * Prints "name<TAB>value<TAB>unit" per figure; 1 MB is 10^6 bytes.
 */
#include <fcntl.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD

enum { KIB = 1024, MIB = 1024 * KIB, ROUNDS = 9 };

static int rank;
static char buffer[4 * MIB];

static void require(bool holds, const char* what) {
    if (!holds) {
        fprintf(stderr, "between: %s\n", what);
        MPI_Abort(WORLD, 1);
    }
}

static void collectives(bool reduces, int count) {
    for (; count > 0; count--) {
        if (reduces)
            MPI_Allreduce(buffer, buffer + MIB, 32 * KIB, MPI_DOUBLE, MPI_SUM, WORLD);
        else
            MPI_Bcast(buffer, 256 * KIB, MPI_BYTE, 0, WORLD);
    }
}

static int ascending(const void* a, const void* b) {
    double x = *(const double*)a, y = *(const double*)b;
    return (x > y) - (x < y);
}

/* The median of the slower rank's time in MPI, if both make no call for `away` seconds. */
static double time_in_mpi(double away, bool computes) {
    double samples[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Request request;
        memset(buffer, rank == 0 ? round + 1 : 0, sizeof buffer);
        MPI_Barrier(WORLD);
        double start = MPI_Wtime();
        if (rank == 0)
            MPI_Isend(buffer, sizeof buffer, MPI_BYTE, 1, 0, WORLD, &request);
        else
            MPI_Irecv(buffer, sizeof buffer, MPI_BYTE, 0, 0, WORLD, &request);
        double left = MPI_Wtime();
        if (!computes && away > 0)
            usleep(away * 1e6);
        while (MPI_Wtime() < left + away) {
        }
        double back = MPI_Wtime();
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        double spent = left - start + MPI_Wtime() - back;
        require(buffer[sizeof buffer - 1] == round + 1, "a message is wrong");
        MPI_Allreduce(&spent, &samples[round], 1, MPI_DOUBLE, MPI_MAX, WORLD);
    }
    qsort(samples, ROUNDS, sizeof *samples, ascending);
    return samples[ROUNDS / 2];
}

static void overlap(const char* activity) {
    double alone = time_in_mpi(0, true);
    double beside = time_in_mpi(1.5 * alone, strcmp(activity, "compute") == 0);
    if (rank == 0)
        printf("isend_4MiB_hidden_by_%s\t%.1f\t%%\n", activity, 100 * (1 - beside / alone));
}

static void file(const char* path) {
    enum { BLOCKS = 8 };
    int descriptor = open(path, O_RDWR | O_CREAT | O_TRUNC, 0600);
    double start = MPI_Wtime();
    for (int block = 0; block < BLOCKS; block++) {
        buffer[0] = block;
        require(write(descriptor, buffer, sizeof buffer) == sizeof buffer, "cannot write");
    }
    double middle = MPI_Wtime();
    lseek(descriptor, 0, SEEK_SET);
    for (int block = 0; block < BLOCKS; block++)
        require(read(descriptor, buffer, sizeof buffer) == sizeof buffer && buffer[0] == block,
                "cannot read back");
    double end = MPI_Wtime();
    close(descriptor);
    descriptor = open(path, O_RDONLY);
    for (int step = 0; step < BLOCKS * 512; step++)
        require(read(descriptor, buffer, 8 * KIB) == 8 * KIB, "cannot read in steps");
    double megabytes = BLOCKS * sizeof buffer / 1e6;
    printf("file_write\t%.2f\tMB/s\n", megabytes / (middle - start));
    printf("file_read\t%.2f\tMB/s\n", megabytes / (end - middle));
    printf("file_read_by_8KiB\t%.2f\tMB/s\n", megabytes / (MPI_Wtime() - end));
}

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    require(argc == 3, "it takes two arguments");
    if (strcmp(argv[1], "overlap") == 0)
        overlap(argv[2]);
    else if (strcmp(argv[1], "file") == 0)
        file(argv[2]);
    else
        collectives(strcmp(argv[1], "allreduce") == 0, atoi(argv[2]));
    /* Over TCP, MPICH 4.0 can hang in MPI_Finalize if one rank comes much later than the other. */
    fflush(stdout);
    MPI_Barrier(WORLD);
    usleep(100000);
    return MPI_Finalize();
}
