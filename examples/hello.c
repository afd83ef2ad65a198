/* Each rank greets, and a token goes once around the ring of ranks. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char** argv) {
    int rank, size, length;
    char node[MPI_MAX_PROCESSOR_NAME];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Get_processor_name(node, &length);
    printf("Hello from rank %d of %d, on %s\n", rank, size, node);

    int hops = 0;
    if (rank > 0) {
        MPI_Recv(&hops, 1, MPI_INT, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    hops++;
    if (rank < size - 1) {
        MPI_Send(&hops, 1, MPI_INT, rank + 1, 0, MPI_COMM_WORLD);
    } else {
        printf("The token has passed %d ranks.\n", hops);
    }
    return MPI_Finalize();
}
