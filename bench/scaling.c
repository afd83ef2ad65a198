/* Times one kind of work at a given size, to show how its cost grows.
 *
 * Usage: mpirun -n 2 scaling KIND SIZE
 * Prints "KIND<TAB>seconds<TAB>s". Exits 1 on a wrong result.
 */
#include <malloc.h>
#include <mpi.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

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

static void iallreduces(int count) {
    int* words = calloc(count, sizeof *words);
    MPI_Request* requests = calloc(count, sizeof *requests);
    for (int index = 0; index < count; index++) {
        words[index] = index;
        MPI_Iallreduce(MPI_IN_PLACE, &words[index], 1, MPI_INT, MPI_SUM, WORLD, &requests[index]);
    }
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    for (int index = 0; index < count; index++)
        require(words[index] == 2 * index);
    free(words);
    free(requests);
}

/* The ranks take turns at being the root. */
static void ibcasts(int count) {
    int* words = calloc(count, sizeof *words);
    MPI_Request* requests = calloc(count, sizeof *requests);
    for (int index = 0; index < count; index++) {
        words[index] = index % 2 == rank ? index : -1;
        MPI_Ibcast(&words[index], 1, MPI_INT, index % 2, WORLD, &requests[index]);
    }
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    for (int index = 0; index < count; index++)
        require(words[index] == index);
    free(words);
    free(requests);
}

/* One call for each of the receives, whose messages have all arrived. */
static void waitany_requests(int count) {
    int* words = calloc(count, sizeof *words);
    MPI_Request* requests = calloc(count, sizeof *requests);
    for (int index = 0; index < count; index++) {
        if (rank == 0)
            MPI_Irecv(&words[index], 1, MPI_INT, 1, 0, WORLD, &requests[index]);
        else
            MPI_Send(&index, 1, MPI_INT, 0, 0, WORLD);
    }
    MPI_Barrier(WORLD);
    for (int left = count, index = 0; rank == 0 && left > 0; left--) {
        MPI_Waitany(count, requests, &index, MPI_STATUS_IGNORE);
        require(words[index] == index);
    }
    free(words);
    free(requests);
}

/* The messages are too long to leave before their receives, so all are in the buffer at once. */
static void buffered_sends(int count) {
    static int message[2100];
    int size = count * (int)(sizeof message + MPI_BSEND_OVERHEAD);
    void* buffer = malloc(rank == 0 ? size : 1);
    if (rank == 0)
        MPI_Buffer_attach(buffer, size);
    for (int index = 0; rank == 0 && index < count; index++) {
        message[0] = index;
        MPI_Bsend(message, sizeof message, MPI_BYTE, 1, 0, WORLD);
    }
    MPI_Barrier(WORLD);
    for (int index = 0; rank == 1 && index < count; index++) {
        MPI_Recv(message, sizeof message, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
        require(message[0] == index);
    }
    if (rank == 0)
        MPI_Buffer_detach(&buffer, &size);
    free(buffer);
}

static void attributes(int count) {
    int* keys = calloc(count, sizeof *keys);
    for (int index = 0; index < count; index++) {
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &keys[index], NULL);
        MPI_Comm_set_attr(WORLD, keys[index], &keys[index]);
    }
    for (int index = 0, found = 0; index < count; index++) {
        int* value = NULL;
        MPI_Comm_get_attr(WORLD, keys[index], &value, &found);
        require(found && value == &keys[index]);
        MPI_Comm_delete_attr(WORLD, keys[index]);
        MPI_Comm_free_keyval(&keys[index]);
    }
    free(keys);
}

static void info_keys(int count) {
    char key[MPI_MAX_INFO_KEY];
    MPI_Info info;
    MPI_Info_create(&info);
    for (int index = 0; index < count; index++) {
        snprintf(key, sizeof key, "%d", index);
        MPI_Info_set(info, key, "value");
    }
    for (int index = 0; index < count; index++) {
        MPI_Info_get_nthkey(info, 0, key);
        require(atoi(key) == index);
        MPI_Info_delete(info, key);
    }
    MPI_Info_free(&info);
}

/* Rank 0 puts a word into each of the adjacent regions that rank 1 has attached. */
static void attached_regions(int count) {
    int* words = calloc(count, sizeof *words);
    MPI_Win window;
    MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &window);
    for (int index = 0; rank == 1 && index < count; index++)
        MPI_Win_attach(window, &words[index], sizeof *words);
    MPI_Aint base;
    MPI_Get_address(words, &base);
    MPI_Bcast(&base, 1, MPI_AINT, 1, WORLD);
    MPI_Win_fence(0, window);
    for (int index = 0; rank == 0 && index < count; index++) {
        words[index] = index;
        MPI_Put(&words[index], 1, MPI_INT, 1, base + index * sizeof *words, 1, MPI_INT, window);
    }
    MPI_Win_fence(0, window);
    for (int index = 0; rank == 1 && index < count; index++) {
        require(words[index] == index);
        MPI_Win_detach(window, &words[index]);
    }
    MPI_Win_free(&window);
    free(words);
}

/* One block grows by 16 KiB at a time. */
static void realloc_steps(int count) {
    const size_t step = 16 << 10;
    char* block = NULL;
    for (int index = 0; index < count; index++) {
        block = realloc(block, (index + 1) * step);
        require(block != NULL);
        block[index * step] = (char)index;
    }
    for (int index = 0; index < count; index++)
        require(block[index * step] == (char)index);
    free(block);
}

/* Each block is a mapping of its own. Every other one then makes way for a larger. */
static void large_mallocs(int count) {
    const int threshold = 128 << 10;
    int** blocks = calloc(count, sizeof *blocks);
    mallopt(M_MMAP_THRESHOLD, threshold); /* Or glibc raises it at the first free. */
    for (int pass = 1; pass <= 2; pass++) {
        for (int index = 0; index < count; index += pass)
            free(blocks[index]);
        for (int index = 0; index < count; index += pass) {
            blocks[index] = malloc(threshold + pass * 8192);
            require(blocks[index] != NULL);
            *blocks[index] = index;
        }
    }
    for (int index = 0; index < count; index++) {
        require(*blocks[index] == index);
        free(blocks[index]);
    }
    free(blocks);
}

/* Every other one is replaced by a larger one, which fits none of the holes. */
static void mappings(int count) {
    enum { PAGE = 4096, ACCESS = PROT_READ | PROT_WRITE, FLAGS = MAP_PRIVATE | MAP_ANONYMOUS };
    void** all = calloc(count, sizeof *all);
    for (int index = 0; index < count; index++)
        require((all[index] = mmap(NULL, PAGE, ACCESS, FLAGS, -1, 0)) != MAP_FAILED);
    for (int index = 1; index < count; index += 2)
        munmap(all[index], PAGE);
    for (int index = 1; index < count; index += 2)
        require((all[index] = mmap(NULL, (size_t)2 * PAGE, ACCESS, FLAGS, -1, 0)) != MAP_FAILED);
    for (int index = 0; index < count; index++)
        munmap(all[index], (size_t)(1 + index % 2) * PAGE);
    free(all);
}

static void* sleep_on(void* semaphore) {
    const struct timespec deadline = {time(NULL) + 3600, 0};
    require(sem_timedwait(semaphore, &deadline) == 0);
    return NULL;
}

static void sleeping_threads(int count) {
    pthread_t* all = calloc(count, sizeof *all);
    pthread_attr_t small;
    sem_t semaphore;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 128 << 10);
    sem_init(&semaphore, 0, 0);
    for (int index = 0; index < count; index++)
        require(pthread_create(&all[index], &small, sleep_on, &semaphore) == 0);
    sched_yield();
    for (int index = 0; index < count; index++)
        sem_post(&semaphore);
    for (int index = 0; index < count; index++)
        pthread_join(all[index], NULL);
    free(all);
}

int main(int argc, char** argv) {
    static const struct {
        const char* name;
        void (*work)(int);
    } kinds[] = {{"pending_receives", pending_receives},
                 {"unmatched_messages", unmatched_messages},
                 {"communicators", communicators},
                 {"datatype_blocks", datatype_blocks},
                 {"file_mebibytes", file_mebibytes},
                 {"iallreduces", iallreduces},
                 {"ibcasts", ibcasts},
                 {"waitany_requests", waitany_requests},
                 {"buffered_sends", buffered_sends},
                 {"attributes", attributes},
                 {"info_keys", info_keys},
                 {"attached_regions", attached_regions},
                 {"realloc_steps", realloc_steps},
                 {"large_mallocs", large_mallocs},
                 {"mappings", mappings},
                 {"sleeping_threads", sleeping_threads}};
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
