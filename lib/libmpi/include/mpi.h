/* BareMPI's C interface. It declares exactly the functions that the library implements, each with
 * its PMPI_ twin; docs/mpi.md lists them. */
#ifndef BAREMPI_MPI_H
#define BAREMPI_MPI_H

#include "mpi_constants.h"

#define BAREMPI 1

/* The lowest that there is: no edition of the standard is complete here yet. */
#define MPI_VERSION 1
#define MPI_SUBVERSION 0

#ifdef __cplusplus
extern "C" {
#endif

typedef void MPI_Comm_errhandler_function(MPI_Comm* comm, int* error_code, ...);
typedef MPI_Comm_errhandler_function MPI_Comm_errhandler_fn;

/* clang-format off */
#define BAREMPI_FUNCTION(type, name, parameters) type MPI_##name parameters; type PMPI_##name parameters

/* The environment */
BAREMPI_FUNCTION(int, Init, (int* argc, char*** argv));
BAREMPI_FUNCTION(int, Init_thread, (int* argc, char*** argv, int required, int* provided));
BAREMPI_FUNCTION(int, Query_thread, (int* provided));
BAREMPI_FUNCTION(int, Initialized, (int* flag));
BAREMPI_FUNCTION(int, Finalize, (void));
BAREMPI_FUNCTION(int, Finalized, (int* flag));
BAREMPI_FUNCTION(int, Abort, (MPI_Comm comm, int errorcode));
BAREMPI_FUNCTION(int, Get_processor_name, (char* name, int* resultlen));
BAREMPI_FUNCTION(int, Get_version, (int* version, int* subversion));
BAREMPI_FUNCTION(int, Get_library_version, (char* version, int* resultlen));
BAREMPI_FUNCTION(double, Wtime, (void));
BAREMPI_FUNCTION(double, Wtick, (void));
BAREMPI_FUNCTION(int, Comm_rank, (MPI_Comm comm, int* rank));
BAREMPI_FUNCTION(int, Comm_size, (MPI_Comm comm, int* size));
BAREMPI_FUNCTION(int, Type_size, (MPI_Datatype datatype, int* size));

/* Errors */
BAREMPI_FUNCTION(int, Comm_create_errhandler, (MPI_Comm_errhandler_function* function,
                                               MPI_Errhandler* errhandler));
BAREMPI_FUNCTION(int, Comm_set_errhandler, (MPI_Comm comm, MPI_Errhandler errhandler));
BAREMPI_FUNCTION(int, Comm_get_errhandler, (MPI_Comm comm, MPI_Errhandler* errhandler));
BAREMPI_FUNCTION(int, Comm_call_errhandler, (MPI_Comm comm, int errorcode));
BAREMPI_FUNCTION(int, Errhandler_free, (MPI_Errhandler* errhandler));
BAREMPI_FUNCTION(int, Error_class, (int errorcode, int* errorclass));
BAREMPI_FUNCTION(int, Error_string, (int errorcode, char* string, int* resultlen));

/* Point to point */
#define BAREMPI_OUT const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm
#define BAREMPI_IN void* buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm
BAREMPI_FUNCTION(int, Send, (BAREMPI_OUT));
BAREMPI_FUNCTION(int, Ssend, (BAREMPI_OUT));
BAREMPI_FUNCTION(int, Rsend, (BAREMPI_OUT));
BAREMPI_FUNCTION(int, Bsend, (BAREMPI_OUT));
BAREMPI_FUNCTION(int, Isend, (BAREMPI_OUT, MPI_Request* request));
BAREMPI_FUNCTION(int, Issend, (BAREMPI_OUT, MPI_Request* request));
BAREMPI_FUNCTION(int, Irsend, (BAREMPI_OUT, MPI_Request* request));
BAREMPI_FUNCTION(int, Ibsend, (BAREMPI_OUT, MPI_Request* request));
BAREMPI_FUNCTION(int, Recv, (BAREMPI_IN, MPI_Status* status));
BAREMPI_FUNCTION(int, Irecv, (BAREMPI_IN, MPI_Request* request));
BAREMPI_FUNCTION(int, Sendrecv, (const void* sendbuf, int sendcount, MPI_Datatype sendtype,
                                 int dest, int sendtag, void* recvbuf, int recvcount,
                                 MPI_Datatype recvtype, int source, int recvtag, MPI_Comm comm,
                                 MPI_Status* status));
BAREMPI_FUNCTION(int, Sendrecv_replace, (void* buf, int count, MPI_Datatype datatype, int dest,
                                         int sendtag, int source, int recvtag, MPI_Comm comm,
                                         MPI_Status* status));
BAREMPI_FUNCTION(int, Probe, (int source, int tag, MPI_Comm comm, MPI_Status* status));
BAREMPI_FUNCTION(int, Iprobe, (int source, int tag, MPI_Comm comm, int* flag, MPI_Status* status));
BAREMPI_FUNCTION(int, Get_count, (const MPI_Status* status, MPI_Datatype datatype, int* count));
BAREMPI_FUNCTION(int, Buffer_attach, (void* buffer, int size));
BAREMPI_FUNCTION(int, Buffer_detach, (void* buffer_addr, int* size));

/* Completion. The arrays of statuses are pointers, or GCC warns about MPI_STATUSES_IGNORE. */
BAREMPI_FUNCTION(int, Wait, (MPI_Request* request, MPI_Status* status));
BAREMPI_FUNCTION(int, Test, (MPI_Request* request, int* flag, MPI_Status* status));
BAREMPI_FUNCTION(int, Waitany, (int count, MPI_Request* requests, int* index, MPI_Status* status));
BAREMPI_FUNCTION(int, Testany, (int count, MPI_Request* requests, int* index, int* flag,
                                MPI_Status* status));
BAREMPI_FUNCTION(int, Waitall, (int count, MPI_Request* requests, MPI_Status* statuses));
BAREMPI_FUNCTION(int, Testall, (int count, MPI_Request* requests, int* flag, MPI_Status* statuses));
BAREMPI_FUNCTION(int, Waitsome, (int incount, MPI_Request* requests, int* outcount, int* indices,
                                 MPI_Status* statuses));
BAREMPI_FUNCTION(int, Testsome, (int incount, MPI_Request* requests, int* outcount, int* indices,
                                 MPI_Status* statuses));
BAREMPI_FUNCTION(int, Request_get_status, (MPI_Request request, int* flag, MPI_Status* status));
BAREMPI_FUNCTION(int, Request_free, (MPI_Request* request));

/* Collectives that move data */
#define BAREMPI_SEND const void* sendbuf, int sendcount, MPI_Datatype sendtype
#define BAREMPI_RECV void* recvbuf, int recvcount, MPI_Datatype recvtype
#define BAREMPI_SENDV const void* sendbuf, const int* sendcounts, const int* sdispls, MPI_Datatype sendtype
#define BAREMPI_RECVV void* recvbuf, const int* recvcounts, const int* rdispls, MPI_Datatype recvtype
BAREMPI_FUNCTION(int, Barrier, (MPI_Comm comm));
BAREMPI_FUNCTION(int, Bcast, (void* buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm));
BAREMPI_FUNCTION(int, Gather, (BAREMPI_SEND, BAREMPI_RECV, int root, MPI_Comm comm));
BAREMPI_FUNCTION(int, Gatherv, (BAREMPI_SEND, BAREMPI_RECVV, int root, MPI_Comm comm));
BAREMPI_FUNCTION(int, Scatter, (BAREMPI_SEND, BAREMPI_RECV, int root, MPI_Comm comm));
BAREMPI_FUNCTION(int, Scatterv, (BAREMPI_SENDV, BAREMPI_RECV, int root, MPI_Comm comm));
BAREMPI_FUNCTION(int, Allgather, (BAREMPI_SEND, BAREMPI_RECV, MPI_Comm comm));
BAREMPI_FUNCTION(int, Allgatherv, (BAREMPI_SEND, BAREMPI_RECVV, MPI_Comm comm));
BAREMPI_FUNCTION(int, Alltoall, (BAREMPI_SEND, BAREMPI_RECV, MPI_Comm comm));
BAREMPI_FUNCTION(int, Alltoallv, (BAREMPI_SENDV, BAREMPI_RECVV, MPI_Comm comm));
BAREMPI_FUNCTION(int, Alltoallw, (const void* sendbuf, const int* sendcounts, const int* sdispls,
                                  const MPI_Datatype* sendtypes, void* recvbuf,
                                  const int* recvcounts, const int* rdispls,
                                  const MPI_Datatype* recvtypes, MPI_Comm comm));

/* Reductions */
#define BAREMPI_OPERANDS const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op
BAREMPI_FUNCTION(int, Reduce, (BAREMPI_OPERANDS, int root, MPI_Comm comm));
BAREMPI_FUNCTION(int, Allreduce, (BAREMPI_OPERANDS, MPI_Comm comm));
BAREMPI_FUNCTION(int, Scan, (BAREMPI_OPERANDS, MPI_Comm comm));
BAREMPI_FUNCTION(int, Exscan, (BAREMPI_OPERANDS, MPI_Comm comm));
BAREMPI_FUNCTION(int, Reduce_scatter_block, (BAREMPI_OPERANDS, MPI_Comm comm));
BAREMPI_FUNCTION(int, Reduce_scatter, (const void* sendbuf, void* recvbuf, const int* recvcounts,
                                       MPI_Datatype datatype, MPI_Op op, MPI_Comm comm));
BAREMPI_FUNCTION(int, Reduce_local, (BAREMPI_OPERANDS));
/* clang-format on */

#ifdef __cplusplus
}
#endif

#endif
