/* Times one kind of work at a given size, to show how its cost grows.
 *
 * Usage: mpirun -n 2 scaling KIND SIZE
 * Prints "KIND<TAB>seconds<TAB>s". Exits 1 on a wrong result.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD

static int rank;

static void require(int holds) {
    if (!holds)
        MPI_Abort(WORLD, 1);
}

/* Each message is for the receive that was posted last. */
static void pending_receives(int count) {
    int* words = calloc(count, sizeof *words);
    MPI_Request* requests = calloc(count, sizeof *requests);
    for (int tag = 0; rank == 0 && tag < count; tag++)
        MPI_Irecv(&words[tag], 1, MPI_INT, tag % 2 ? 1 : MPI_ANY_SOURCE, tag, WORLD,
                  &requests[tag]);
    MPI_Barrier(WORLD);
    for (int tag = count - 1; rank == 1 && tag >= 0; tag--)
        MPI_Send(&tag, 1, MPI_INT, 0, tag, WORLD);
    MPI_Waitall(rank == 0 ? count : 0, requests, MPI_STATUSES_IGNORE);
    for (int tag = 0; rank == 0 && tag < count; tag++)
        require(words[tag] == tag);
    free(words);
    free(requests);
}

/* Each receive is for the message that came last. */
static void unmatched_messages(int count) {
    for (int tag = 0; rank == 1 && tag < count; tag++)
        MPI_Send(&tag, 1, MPI_INT, 0, tag, WORLD);
    MPI_Barrier(WORLD);
    for (int tag = count - 1, word = 0; rank == 0 && tag >= 0; tag--) {
        MPI_Recv(&word, 1, MPI_INT, tag % 2 ? 1 : MPI_ANY_SOURCE, tag, WORLD, MPI_STATUS_IGNORE);
        require(word == tag);
    }
}

static void communicators(int count) {
    MPI_Comm* all = calloc(count, sizeof *all);
    for (int index = 0; index < count; index++)
        MPI_Comm_dup(WORLD, &all[index]);
    for (int index = 0; index < count; index++) {
        MPI_Barrier(all[index]);
        MPI_Comm_free(&all[index]);
    }
    free(all);
}

static void datatype_blocks(int count) {
    int* lengths = calloc(count, sizeof *lengths);
    int* places = calloc(count, sizeof *places);
    int* data = calloc(4 * (size_t)count, sizeof *data);
    for (int block = 0; block < count; block++) {
        lengths[block] = 1 + block % 2;
        places[block] = 4 * block + block % 3 % 2;
        data[places[block]] = rank == 0 ? block : -1;
    }
    MPI_Datatype type;
    MPI_Type_indexed(count, lengths, places, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Bcast(data, 1, type, 0, WORLD);
    MPI_Type_free(&type);
    for (int block = 0; block < count; block++)
        require(data[places[block]] == block);
    free(lengths);
    free(places);
    free(data);
}

static void file_mebibytes(int count) {
    static char mebibyte[1 << 20];
    FILE* file = rank == 0 ? fopen("/tmp/output", "w") : NULL;
    for (int index = 0; rank == 0 && index < count; index++)
        require(file && fwrite(mebibyte, sizeof mebibyte, 1, file) == 1);
    require(!file || fclose(file) == 0);
}

int main(int argc, char** argv) {
    static const struct {
        const char* name;
        void (*work)(int);
    } kinds[] = {{"pending_receives", pending_receives},
                 {"unmatched_messages", unmatched_messages},
                 {"communicators", communicators},
                 {"datatype_blocks", datatype_blocks},
                 {"file_mebibytes", file_mebibytes}};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    for (size_t kind = 0; argc == 3 && kind < sizeof kinds / sizeof *kinds; kind++) {
        if (strcmp(argv[1], kinds[kind].name) != 0)
            continue;
        kinds[kind].work(2); /* Pays the costs of a first use. */
        MPI_Barrier(WORLD);
        double start = MPI_Wtime();
        kinds[kind].work(atoi(argv[2]));
        MPI_Barrier(WORLD);
        if (rank == 0)
            printf("%s\t%.6f\ts\n", argv[1], MPI_Wtime() - start);
        return MPI_Finalize();
    }
    fputs("usage: scaling KIND SIZE\n", stderr);
    return MPI_Abort(WORLD, 2);
}
