/* For the tests of gdb, core files and sampling. The first argument is the case. */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int rank;
volatile int go_on;
static const char greeting[] = "hello from the constants";

static double scale(double value, int factor) {
    double result = value * factor; // scale
    if (factor > 1) {
        result += 0.5;
    }
    return result;
}

static void* sleeper(void* unused) {
    for (;;) {
        sleep(100);
    }
    return unused;
}

static void* worker(void* number) {
    double sum = 0;
    for (int round = 0; round < 3; round++) {
        sum += scale((double)(long)number, 1);
    }
    return (void*)(long)sum;
}

static int descend(int depth) {
    volatile char room[1000];
    room[0] = (char)depth;
    return depth < 0 ? 0 : descend(depth + 1) + room[0];
}

static void fail(const char* how, const int* heap) {
    int* nowhere = NULL;
    if (strcmp(how, "abort") == 0) {
        abort();
    } else if (strcmp(how, "error") == 0) {
        MPI_Send(heap, 1, MPI_INT, 99, 0, MPI_COMM_WORLD);
    } else if (strcmp(how, "overflow") == 0) {
        descend(0);
    } else if (strcmp(how, "call") == 0) {
        write(1, (char*)8, 100);
    }
    *nowhere = heap[7]; // fault
}

#define SPENDER(name)                                                                              \
    __attribute__((noinline)) void name(double seconds) {                                          \
        for (const double end = MPI_Wtime() + seconds; MPI_Wtime() < end;) {                       \
            for (volatile int count = 0; count < 500000; count++) {                                \
            }                                                                                      \
        }                                                                                          \
    }
SPENDER(most)
SPENDER(some)
SPENDER(least)

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const char* name = argv[1];
    int* heap = calloc(1 << 20, sizeof *heap);
    heap[7] = 700 + rank;
    pthread_t threads[3];
    if (strcmp(name, "work") == 0) {
        const double own = scale(1.25, rank + 1);
        printf("rank %d has %g, %s\n", rank, own, greeting); // print
    } else if (strcmp(name, "threads") == 0) {
        pthread_create(&threads[0], NULL, sleeper, NULL);
        pthread_create(&threads[1], NULL, worker, (void*)1);
        pthread_create(&threads[2], NULL, worker, (void*)2);
        pthread_join(threads[1], NULL);
        pthread_join(threads[2], NULL);
    } else if (strcmp(name, "spin") == 0) {
        puts("running");
        fflush(stdout);
        while (rank == 1 && !go_on) { // spin
        }
    } else if (strcmp(name, "deadlock") == 0) {
        MPI_Recv(heap, 1, MPI_INT, 1 - rank, 3, MPI_COMM_WORLD, MPI_STATUS_IGNORE); // receive
    } else if (strcmp(name, "shares") == 0) {
        pthread_create(&threads[0], NULL, sleeper, NULL);
        const int seconds = atoi(argv[2]);
        for (int round = 0; round < 2; round++) {
            most(0.3 * seconds);
            some(0.15 * seconds);
            least(0.05 * seconds);
        }
    } else if (rank == 1 || argc > 2) {
        pthread_create(&threads[0], NULL, sleeper, NULL);
        fail(name, heap);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
