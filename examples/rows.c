/* Adds up a table whose rows are dealt to the ranks. It has a bug, which docs/debugging.md finds.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 10 };

struct share {
    int first, count;
    double* values;
};

static double* find_row(const struct share* own, int row) {
    const int index = row - own->first;
    return index >= 0 && index < own->count ? &own->values[index] : NULL;
}

static int owner_of(int row, int ranks) {
    const int rank = row / (ROWS / ranks);
    return rank < ranks ? rank : ranks - 1;
}

int main(int argc, char** argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    struct share own = {rank * (ROWS / ranks), ROWS / ranks, calloc(ROWS, sizeof(double))};

    double sum = 0;
    for (int row = 0; row < ROWS; row++) {
        if (owner_of(row, ranks) == rank) {
            double* value = find_row(&own, row);
            *value = row;
            sum += *value;
        }
    }
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0) {
        printf("The sum is %g.\n", sum);
    }
    free(own.values);
    MPI_Finalize();
    return 0;
}
