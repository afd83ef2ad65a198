/* BareMPI's C interface. It declares exactly the functions that the library implements, each with
 * its PMPI_ twin; docs/mpi.md lists them. tools/fortran makes the Fortran bindings from it. */
#ifndef BAREMPI_MPI_H
#define BAREMPI_MPI_H

#include "mpi_constants.h"

#define BAREMPI 1

#define MPI_VERSION 3
#define MPI_SUBVERSION 1

#ifdef __cplusplus
extern "C" {
#endif

/* clang-format off */
typedef void MPI_User_function(void* invec, void* inoutvec, int* len, MPI_Datatype* datatype);
typedef void MPI_Comm_errhandler_function(MPI_Comm* comm, int* error_code, ...);
typedef void MPI_Win_errhandler_function(MPI_Win* win, int* error_code, ...);
typedef void MPI_File_errhandler_function(MPI_File* file, int* error_code, ...);
typedef int MPI_Comm_copy_attr_function(MPI_Comm oldcomm, int keyval, void* extra_state, void* value_in, void* value_out, int* flag);
typedef int MPI_Comm_delete_attr_function(MPI_Comm comm, int keyval, void* value, void* extra_state);
typedef int MPI_Type_copy_attr_function(MPI_Datatype oldtype, int keyval, void* extra_state, void* value_in, void* value_out, int* flag);
typedef int MPI_Type_delete_attr_function(MPI_Datatype datatype, int keyval, void* value, void* extra_state);
typedef int MPI_Win_copy_attr_function(MPI_Win oldwin, int keyval, void* extra_state, void* value_in, void* value_out, int* flag);
typedef int MPI_Win_delete_attr_function(MPI_Win win, int keyval, void* value, void* extra_state);
typedef int MPI_Datarep_conversion_function(void* userbuf, MPI_Datatype datatype, int count, void* filebuf, MPI_Offset position, void* extra_state);
typedef int MPI_Datarep_extent_function(MPI_Datatype datatype, MPI_Aint* extent, void* extra_state);
typedef int MPI_Grequest_query_function(void* extra_state, MPI_Status* status);
typedef int MPI_Grequest_free_function(void* extra_state);
typedef int MPI_Grequest_cancel_function(void* extra_state, int complete);
typedef MPI_Comm_errhandler_function MPI_Comm_errhandler_fn;
typedef MPI_Win_errhandler_function MPI_Win_errhandler_fn;
typedef MPI_File_errhandler_function MPI_File_errhandler_fn;
typedef MPI_Comm_errhandler_function MPI_Handler_function;
typedef MPI_Comm_copy_attr_function MPI_Copy_function;
typedef MPI_Comm_delete_attr_function MPI_Delete_function;

#define MPI_COMM_NULL_COPY_FN ((MPI_Comm_copy_attr_function*)0)
#define MPI_COMM_DUP_FN ((MPI_Comm_copy_attr_function*)1)
#define MPI_COMM_NULL_DELETE_FN ((MPI_Comm_delete_attr_function*)0)
#define MPI_TYPE_NULL_COPY_FN ((MPI_Type_copy_attr_function*)0)
#define MPI_TYPE_DUP_FN ((MPI_Type_copy_attr_function*)1)
#define MPI_TYPE_NULL_DELETE_FN ((MPI_Type_delete_attr_function*)0)
#define MPI_WIN_NULL_COPY_FN ((MPI_Win_copy_attr_function*)0)
#define MPI_WIN_DUP_FN ((MPI_Win_copy_attr_function*)1)
#define MPI_WIN_NULL_DELETE_FN ((MPI_Win_delete_attr_function*)0)
#define MPI_CONVERSION_FN_NULL ((MPI_Datarep_conversion_function*)0)
#define MPI_NULL_COPY_FN MPI_COMM_NULL_COPY_FN
#define MPI_DUP_FN MPI_COMM_DUP_FN
#define MPI_NULL_DELETE_FN MPI_COMM_NULL_DELETE_FN

#define BAREMPI_FUNCTION(type, name, parameters) type MPI_##name parameters; type PMPI_##name parameters

/* The environment */
BAREMPI_FUNCTION(int, Init, (int* argc, char*** argv));
BAREMPI_FUNCTION(int, Init_thread, (int* argc, char*** argv, int required, int* provided));
BAREMPI_FUNCTION(int, Query_thread, (int* provided));
BAREMPI_FUNCTION(int, Is_thread_main, (int* flag));
BAREMPI_FUNCTION(int, Initialized, (int* flag));
BAREMPI_FUNCTION(int, Finalize, (void));
BAREMPI_FUNCTION(int, Finalized, (int* flag));
BAREMPI_FUNCTION(int, Abort, (MPI_Comm comm, int errorcode));
BAREMPI_FUNCTION(int, Get_processor_name, (char* name, int* resultlen));
BAREMPI_FUNCTION(int, Get_version, (int* version, int* subversion));
BAREMPI_FUNCTION(int, Get_library_version, (char* version, int* resultlen));
BAREMPI_FUNCTION(double, Wtime, (void));
BAREMPI_FUNCTION(double, Wtick, (void));
BAREMPI_FUNCTION(int, Pcontrol, (int level, ...));
BAREMPI_FUNCTION(int, Alloc_mem, (MPI_Aint size, MPI_Info info, void* baseptr));
BAREMPI_FUNCTION(int, Free_mem, (void* base));

/* Errors */
BAREMPI_FUNCTION(int, Comm_create_errhandler, (MPI_Comm_errhandler_function* comm_errhandler_fn, MPI_Errhandler* errhandler));
BAREMPI_FUNCTION(int, Comm_set_errhandler, (MPI_Comm comm, MPI_Errhandler errhandler));
BAREMPI_FUNCTION(int, Comm_get_errhandler, (MPI_Comm comm, MPI_Errhandler* errhandler));
BAREMPI_FUNCTION(int, Comm_call_errhandler, (MPI_Comm comm, int errorcode));
BAREMPI_FUNCTION(int, Win_create_errhandler, (MPI_Win_errhandler_function* win_errhandler_fn, MPI_Errhandler* errhandler));
BAREMPI_FUNCTION(int, Win_set_errhandler, (MPI_Win win, MPI_Errhandler errhandler));
BAREMPI_FUNCTION(int, Win_get_errhandler, (MPI_Win win, MPI_Errhandler* errhandler));
BAREMPI_FUNCTION(int, Win_call_errhandler, (MPI_Win win, int errorcode));
BAREMPI_FUNCTION(int, File_create_errhandler, (MPI_File_errhandler_function* file_errhandler_fn, MPI_Errhandler* errhandler));
BAREMPI_FUNCTION(int, File_set_errhandler, (MPI_File file, MPI_Errhandler errhandler));
BAREMPI_FUNCTION(int, File_get_errhandler, (MPI_File file, MPI_Errhandler* errhandler));
BAREMPI_FUNCTION(int, File_call_errhandler, (MPI_File fh, int errorcode));
BAREMPI_FUNCTION(int, Errhandler_free, (MPI_Errhandler* errhandler));
BAREMPI_FUNCTION(int, Error_class, (int errorcode, int* errorclass));
BAREMPI_FUNCTION(int, Error_string, (int errorcode, char* string, int* resultlen));
BAREMPI_FUNCTION(int, Add_error_class, (int* errorclass));
BAREMPI_FUNCTION(int, Add_error_code, (int errorclass, int* errorcode));
BAREMPI_FUNCTION(int, Add_error_string, (int errorcode, const char* string));

/* Info objects */
BAREMPI_FUNCTION(int, Info_create, (MPI_Info* info));
BAREMPI_FUNCTION(int, Info_dup, (MPI_Info info, MPI_Info* newinfo));
BAREMPI_FUNCTION(int, Info_free, (MPI_Info* info));
BAREMPI_FUNCTION(int, Info_set, (MPI_Info info, const char* key, const char* value));
BAREMPI_FUNCTION(int, Info_delete, (MPI_Info info, const char* key));
BAREMPI_FUNCTION(int, Info_get, (MPI_Info info, const char* key, int valuelen, char* value, int* flag));
BAREMPI_FUNCTION(int, Info_get_string, (MPI_Info info, const char* key, int* buflen, char* value, int* flag));
BAREMPI_FUNCTION(int, Info_get_valuelen, (MPI_Info info, const char* key, int* valuelen, int* flag));
BAREMPI_FUNCTION(int, Info_get_nkeys, (MPI_Info info, int* nkeys));
BAREMPI_FUNCTION(int, Info_get_nthkey, (MPI_Info info, int n, char* key));

/* Point to point */
#define BAREMPI_OUT const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm
#define BAREMPI_IN void* buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm
#define BAREMPI_SEND const void* sendbuf, int sendcount, MPI_Datatype sendtype
#define BAREMPI_RECV void* recvbuf, int recvcount, MPI_Datatype recvtype
#define BAREMPI_SEND_MODE(blocking, immediate) \
    BAREMPI_FUNCTION(int, blocking, (BAREMPI_OUT)); \
    BAREMPI_FUNCTION(int, immediate, (BAREMPI_OUT, MPI_Request* request)); \
    BAREMPI_FUNCTION(int, blocking##_init, (BAREMPI_OUT, MPI_Request* request))
BAREMPI_SEND_MODE(Send, Isend);
BAREMPI_SEND_MODE(Ssend, Issend);
BAREMPI_SEND_MODE(Rsend, Irsend);
BAREMPI_SEND_MODE(Bsend, Ibsend);
BAREMPI_FUNCTION(int, Recv, (BAREMPI_IN, MPI_Status* status));
BAREMPI_FUNCTION(int, Irecv, (BAREMPI_IN, MPI_Request* request));
BAREMPI_FUNCTION(int, Recv_init, (BAREMPI_IN, MPI_Request* request));
BAREMPI_FUNCTION(int, Sendrecv, (BAREMPI_SEND, int dest, int sendtag, BAREMPI_RECV, int source, int recvtag, MPI_Comm comm, MPI_Status* status));
BAREMPI_FUNCTION(int, Sendrecv_replace, (void* buf, int count, MPI_Datatype datatype, int dest, int sendtag, int source, int recvtag, MPI_Comm comm, MPI_Status* status));
BAREMPI_FUNCTION(int, Probe, (int source, int tag, MPI_Comm comm, MPI_Status* status));
BAREMPI_FUNCTION(int, Iprobe, (int source, int tag, MPI_Comm comm, int* flag, MPI_Status* status));
BAREMPI_FUNCTION(int, Mprobe, (int source, int tag, MPI_Comm comm, MPI_Message* message, MPI_Status* status));
BAREMPI_FUNCTION(int, Improbe, (int source, int tag, MPI_Comm comm, int* flag, MPI_Message* message, MPI_Status* status));
BAREMPI_FUNCTION(int, Mrecv, (void* buf, int count, MPI_Datatype datatype, MPI_Message* message, MPI_Status* status));
BAREMPI_FUNCTION(int, Imrecv, (void* buf, int count, MPI_Datatype datatype, MPI_Message* message, MPI_Request* request));
BAREMPI_FUNCTION(int, Buffer_attach, (void* buffer, int size));
BAREMPI_FUNCTION(int, Buffer_detach, (void* buffer_addr, int* size));

/* Requests. The arrays of statuses are pointers, or GCC warns about MPI_STATUSES_IGNORE. */
BAREMPI_FUNCTION(int, Wait, (MPI_Request* request, MPI_Status* status));
BAREMPI_FUNCTION(int, Test, (MPI_Request* request, int* flag, MPI_Status* status));
BAREMPI_FUNCTION(int, Waitany, (int count, MPI_Request array_of_requests[], int* index, MPI_Status* status));
BAREMPI_FUNCTION(int, Testany, (int count, MPI_Request array_of_requests[], int* index, int* flag, MPI_Status* status));
BAREMPI_FUNCTION(int, Waitall, (int count, MPI_Request array_of_requests[], MPI_Status* array_of_statuses));
BAREMPI_FUNCTION(int, Testall, (int count, MPI_Request array_of_requests[], int* flag, MPI_Status* array_of_statuses));
BAREMPI_FUNCTION(int, Waitsome, (int incount, MPI_Request array_of_requests[], int* outcount, int array_of_indices[], MPI_Status* array_of_statuses));
BAREMPI_FUNCTION(int, Testsome, (int incount, MPI_Request array_of_requests[], int* outcount, int array_of_indices[], MPI_Status* array_of_statuses));
BAREMPI_FUNCTION(int, Request_get_status, (MPI_Request request, int* flag, MPI_Status* status));
BAREMPI_FUNCTION(int, Request_free, (MPI_Request* request));
BAREMPI_FUNCTION(int, Start, (MPI_Request* request));
BAREMPI_FUNCTION(int, Startall, (int count, MPI_Request array_of_requests[]));
BAREMPI_FUNCTION(int, Cancel, (MPI_Request* request));
BAREMPI_FUNCTION(int, Grequest_start, (MPI_Grequest_query_function* query_fn, MPI_Grequest_free_function* free_fn, MPI_Grequest_cancel_function* cancel_fn, void* extra_state, MPI_Request* request));
BAREMPI_FUNCTION(int, Grequest_complete, (MPI_Request request));

/* Statuses */
BAREMPI_FUNCTION(int, Get_count, (const MPI_Status* status, MPI_Datatype datatype, int* count));
BAREMPI_FUNCTION(int, Get_elements, (const MPI_Status* status, MPI_Datatype datatype, int* count));
BAREMPI_FUNCTION(int, Get_elements_x, (const MPI_Status* status, MPI_Datatype datatype, MPI_Count* count));
BAREMPI_FUNCTION(int, Test_cancelled, (const MPI_Status* status, int* flag));
BAREMPI_FUNCTION(int, Status_set_elements, (MPI_Status* status, MPI_Datatype datatype, int count));
BAREMPI_FUNCTION(int, Status_set_elements_x, (MPI_Status* status, MPI_Datatype datatype, MPI_Count count));
BAREMPI_FUNCTION(int, Status_set_cancelled, (MPI_Status* status, int flag));

/* Datatypes */
#define BAREMPI_OLD_NEW MPI_Datatype oldtype, MPI_Datatype* newtype
BAREMPI_FUNCTION(int, Type_contiguous, (int count, BAREMPI_OLD_NEW));
BAREMPI_FUNCTION(int, Type_vector, (int count, int blocklength, int stride, BAREMPI_OLD_NEW));
BAREMPI_FUNCTION(int, Type_create_hvector, (int count, int blocklength, MPI_Aint stride, BAREMPI_OLD_NEW));
BAREMPI_FUNCTION(int, Type_indexed, (int count, const int array_of_blocklengths[], const int array_of_displacements[], BAREMPI_OLD_NEW));
BAREMPI_FUNCTION(int, Type_create_hindexed, (int count, const int array_of_blocklengths[], const MPI_Aint array_of_displacements[], BAREMPI_OLD_NEW));
BAREMPI_FUNCTION(int, Type_create_indexed_block, (int count, int blocklength, const int array_of_displacements[], BAREMPI_OLD_NEW));
BAREMPI_FUNCTION(int, Type_create_hindexed_block, (int count, int blocklength, const MPI_Aint array_of_displacements[], BAREMPI_OLD_NEW));
BAREMPI_FUNCTION(int, Type_create_struct, (int count, const int array_of_blocklengths[], const MPI_Aint array_of_displacements[], const MPI_Datatype array_of_types[], MPI_Datatype* newtype));
BAREMPI_FUNCTION(int, Type_create_subarray, (int ndims, const int array_of_sizes[], const int array_of_subsizes[], const int array_of_starts[], int order, BAREMPI_OLD_NEW));
BAREMPI_FUNCTION(int, Type_create_darray, (int size, int rank, int ndims, const int array_of_gsizes[], const int array_of_distribs[], const int array_of_dargs[], const int array_of_psizes[], int order, BAREMPI_OLD_NEW));
BAREMPI_FUNCTION(int, Type_create_resized, (MPI_Datatype oldtype, MPI_Aint lb, MPI_Aint extent, MPI_Datatype* newtype));
BAREMPI_FUNCTION(int, Type_create_f90_integer, (int r, MPI_Datatype* newtype));
BAREMPI_FUNCTION(int, Type_create_f90_real, (int p, int r, MPI_Datatype* newtype));
BAREMPI_FUNCTION(int, Type_create_f90_complex, (int p, int r, MPI_Datatype* newtype));
BAREMPI_FUNCTION(int, Type_match_size, (int typeclass, int size, MPI_Datatype* datatype));
BAREMPI_FUNCTION(int, Type_dup, (BAREMPI_OLD_NEW));
BAREMPI_FUNCTION(int, Type_commit, (MPI_Datatype* datatype));
BAREMPI_FUNCTION(int, Type_free, (MPI_Datatype* datatype));
BAREMPI_FUNCTION(int, Type_size, (MPI_Datatype datatype, int* size));
BAREMPI_FUNCTION(int, Type_size_x, (MPI_Datatype datatype, MPI_Count* size));
BAREMPI_FUNCTION(int, Type_get_extent, (MPI_Datatype datatype, MPI_Aint* lb, MPI_Aint* extent));
BAREMPI_FUNCTION(int, Type_get_extent_x, (MPI_Datatype datatype, MPI_Count* lb, MPI_Count* extent));
BAREMPI_FUNCTION(int, Type_get_true_extent, (MPI_Datatype datatype, MPI_Aint* true_lb, MPI_Aint* true_extent));
BAREMPI_FUNCTION(int, Type_get_true_extent_x, (MPI_Datatype datatype, MPI_Count* true_lb, MPI_Count* true_extent));
BAREMPI_FUNCTION(int, Type_get_envelope, (MPI_Datatype datatype, int* num_integers, int* num_addresses, int* num_datatypes, int* combiner));
BAREMPI_FUNCTION(int, Type_get_contents, (MPI_Datatype datatype, int max_integers, int max_addresses, int max_datatypes, int array_of_integers[], MPI_Aint array_of_addresses[], MPI_Datatype array_of_datatypes[]));
BAREMPI_FUNCTION(int, Type_set_name, (MPI_Datatype datatype, const char* type_name));
BAREMPI_FUNCTION(int, Type_get_name, (MPI_Datatype datatype, char* type_name, int* resultlen));
BAREMPI_FUNCTION(int, Get_address, (const void* location, MPI_Aint* address));
BAREMPI_FUNCTION(MPI_Aint, Aint_add, (MPI_Aint base, MPI_Aint disp));
BAREMPI_FUNCTION(MPI_Aint, Aint_diff, (MPI_Aint addr1, MPI_Aint addr2));
BAREMPI_FUNCTION(int, Pack, (const void* inbuf, int incount, MPI_Datatype datatype, void* outbuf, int outsize, int* position, MPI_Comm comm));
BAREMPI_FUNCTION(int, Unpack, (const void* inbuf, int insize, int* position, void* outbuf, int outcount, MPI_Datatype datatype, MPI_Comm comm));
BAREMPI_FUNCTION(int, Pack_size, (int incount, MPI_Datatype datatype, MPI_Comm comm, int* size));
BAREMPI_FUNCTION(int, Pack_external, (const char* datarep, const void* inbuf, int incount, MPI_Datatype datatype, void* outbuf, MPI_Aint outsize, MPI_Aint* position));
BAREMPI_FUNCTION(int, Unpack_external, (const char* datarep, const void* inbuf, MPI_Aint insize, MPI_Aint* position, void* outbuf, int outcount, MPI_Datatype datatype));
BAREMPI_FUNCTION(int, Pack_external_size, (const char* datarep, int incount, MPI_Datatype datatype, MPI_Aint* size));

/* Collectives, each with its non-blocking form */
#define BAREMPI_SENDV const void* sendbuf, const int sendcounts[], const int sdispls[], MPI_Datatype sendtype
#define BAREMPI_RECVV void* recvbuf, const int recvcounts[], const int rdispls[], MPI_Datatype recvtype
#define BAREMPI_SENDW(offset) const void* sendbuf, const int sendcounts[], const offset sdispls[], const MPI_Datatype sendtypes[]
#define BAREMPI_RECVW(offset) void* recvbuf, const int recvcounts[], const offset rdispls[], const MPI_Datatype recvtypes[]
#define BAREMPI_GATHERED void* recvbuf, const int recvcounts[], const int displs[], MPI_Datatype recvtype
#define BAREMPI_OPERANDS const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op
#define BAREMPI_COLLECTIVE(blocking, immediate, parameters) \
    BAREMPI_FUNCTION(int, blocking, (parameters, MPI_Comm comm)); \
    BAREMPI_FUNCTION(int, immediate, (parameters, MPI_Comm comm, MPI_Request* request))
#define BAREMPI_BCAST void* buffer, int count, MPI_Datatype datatype, int root
#define BAREMPI_EVEN BAREMPI_SEND, BAREMPI_RECV
#define BAREMPI_ROOTED BAREMPI_EVEN, int root
#define BAREMPI_ALLGATHERV BAREMPI_SEND, BAREMPI_GATHERED
#define BAREMPI_GATHERV BAREMPI_ALLGATHERV, int root
#define BAREMPI_SCATTERV const void* sendbuf, const int sendcounts[], const int displs[], MPI_Datatype sendtype, BAREMPI_RECV, int root
#define BAREMPI_ALLTOALLV BAREMPI_SENDV, BAREMPI_RECVV
#define BAREMPI_ALLTOALLW BAREMPI_SENDW(int), BAREMPI_RECVW(int)
#define BAREMPI_NEIGHBOR_ALLTOALLW BAREMPI_SENDW(MPI_Aint), BAREMPI_RECVW(MPI_Aint)
#define BAREMPI_REDUCE BAREMPI_OPERANDS, int root
#define BAREMPI_REDUCE_SCATTER const void* sendbuf, void* recvbuf, const int recvcounts[], MPI_Datatype datatype, MPI_Op op
#define BAREMPI_REDUCE_BLOCK const void* sendbuf, void* recvbuf, int recvcount, MPI_Datatype datatype, MPI_Op op
BAREMPI_FUNCTION(int, Barrier, (MPI_Comm comm));
BAREMPI_FUNCTION(int, Ibarrier, (MPI_Comm comm, MPI_Request* request));
BAREMPI_COLLECTIVE(Bcast, Ibcast, BAREMPI_BCAST);
BAREMPI_COLLECTIVE(Gather, Igather, BAREMPI_ROOTED);
BAREMPI_COLLECTIVE(Gatherv, Igatherv, BAREMPI_GATHERV);
BAREMPI_COLLECTIVE(Scatter, Iscatter, BAREMPI_ROOTED);
BAREMPI_COLLECTIVE(Scatterv, Iscatterv, BAREMPI_SCATTERV);
BAREMPI_COLLECTIVE(Allgather, Iallgather, BAREMPI_EVEN);
BAREMPI_COLLECTIVE(Allgatherv, Iallgatherv, BAREMPI_ALLGATHERV);
BAREMPI_COLLECTIVE(Alltoall, Ialltoall, BAREMPI_EVEN);
BAREMPI_COLLECTIVE(Alltoallv, Ialltoallv, BAREMPI_ALLTOALLV);
BAREMPI_COLLECTIVE(Alltoallw, Ialltoallw, BAREMPI_ALLTOALLW);
BAREMPI_COLLECTIVE(Neighbor_allgather, Ineighbor_allgather, BAREMPI_EVEN);
BAREMPI_COLLECTIVE(Neighbor_allgatherv, Ineighbor_allgatherv, BAREMPI_ALLGATHERV);
BAREMPI_COLLECTIVE(Neighbor_alltoall, Ineighbor_alltoall, BAREMPI_EVEN);
BAREMPI_COLLECTIVE(Neighbor_alltoallv, Ineighbor_alltoallv, BAREMPI_ALLTOALLV);
BAREMPI_COLLECTIVE(Neighbor_alltoallw, Ineighbor_alltoallw, BAREMPI_NEIGHBOR_ALLTOALLW);
BAREMPI_COLLECTIVE(Reduce, Ireduce, BAREMPI_REDUCE);
BAREMPI_COLLECTIVE(Allreduce, Iallreduce, BAREMPI_OPERANDS);
BAREMPI_COLLECTIVE(Scan, Iscan, BAREMPI_OPERANDS);
BAREMPI_COLLECTIVE(Exscan, Iexscan, BAREMPI_OPERANDS);
BAREMPI_COLLECTIVE(Reduce_scatter, Ireduce_scatter, BAREMPI_REDUCE_SCATTER);
BAREMPI_COLLECTIVE(Reduce_scatter_block, Ireduce_scatter_block, BAREMPI_REDUCE_BLOCK);
BAREMPI_FUNCTION(int, Reduce_local, (const void* inbuf, void* inoutbuf, int count, MPI_Datatype datatype, MPI_Op op));
BAREMPI_FUNCTION(int, Op_create, (MPI_User_function* user_fn, int commute, MPI_Op* op));
BAREMPI_FUNCTION(int, Op_commutative, (MPI_Op op, int* commute));
BAREMPI_FUNCTION(int, Op_free, (MPI_Op* op));

/* Groups */
BAREMPI_FUNCTION(int, Group_size, (MPI_Group group, int* size));
BAREMPI_FUNCTION(int, Group_rank, (MPI_Group group, int* rank));
BAREMPI_FUNCTION(int, Group_translate_ranks, (MPI_Group group1, int n, const int ranks1[], MPI_Group group2, int ranks2[]));
BAREMPI_FUNCTION(int, Group_compare, (MPI_Group group1, MPI_Group group2, int* result));
BAREMPI_FUNCTION(int, Group_union, (MPI_Group group1, MPI_Group group2, MPI_Group* newgroup));
BAREMPI_FUNCTION(int, Group_intersection, (MPI_Group group1, MPI_Group group2, MPI_Group* newgroup));
BAREMPI_FUNCTION(int, Group_difference, (MPI_Group group1, MPI_Group group2, MPI_Group* newgroup));
BAREMPI_FUNCTION(int, Group_incl, (MPI_Group group, int n, const int ranks[], MPI_Group* newgroup));
BAREMPI_FUNCTION(int, Group_excl, (MPI_Group group, int n, const int ranks[], MPI_Group* newgroup));
BAREMPI_FUNCTION(int, Group_range_incl, (MPI_Group group, int n, int ranges[][3], MPI_Group* newgroup));
BAREMPI_FUNCTION(int, Group_range_excl, (MPI_Group group, int n, int ranges[][3], MPI_Group* newgroup));
BAREMPI_FUNCTION(int, Group_free, (MPI_Group* group));

/* Communicators */
BAREMPI_FUNCTION(int, Comm_rank, (MPI_Comm comm, int* rank));
BAREMPI_FUNCTION(int, Comm_size, (MPI_Comm comm, int* size));
BAREMPI_FUNCTION(int, Comm_group, (MPI_Comm comm, MPI_Group* group));
BAREMPI_FUNCTION(int, Comm_compare, (MPI_Comm comm1, MPI_Comm comm2, int* result));
BAREMPI_FUNCTION(int, Comm_test_inter, (MPI_Comm comm, int* flag));
BAREMPI_FUNCTION(int, Comm_remote_size, (MPI_Comm comm, int* size));
BAREMPI_FUNCTION(int, Comm_remote_group, (MPI_Comm comm, MPI_Group* group));
BAREMPI_FUNCTION(int, Comm_set_name, (MPI_Comm comm, const char* comm_name));
BAREMPI_FUNCTION(int, Comm_get_name, (MPI_Comm comm, char* comm_name, int* resultlen));
BAREMPI_FUNCTION(int, Comm_set_info, (MPI_Comm comm, MPI_Info info));
BAREMPI_FUNCTION(int, Comm_get_info, (MPI_Comm comm, MPI_Info* info_used));
BAREMPI_FUNCTION(int, Comm_dup, (MPI_Comm comm, MPI_Comm* newcomm));
BAREMPI_FUNCTION(int, Comm_dup_with_info, (MPI_Comm comm, MPI_Info info, MPI_Comm* newcomm));
BAREMPI_FUNCTION(int, Comm_idup, (MPI_Comm comm, MPI_Comm* newcomm, MPI_Request* request));
BAREMPI_FUNCTION(int, Comm_create, (MPI_Comm comm, MPI_Group group, MPI_Comm* newcomm));
BAREMPI_FUNCTION(int, Comm_create_group, (MPI_Comm comm, MPI_Group group, int tag, MPI_Comm* newcomm));
BAREMPI_FUNCTION(int, Comm_split, (MPI_Comm comm, int color, int key, MPI_Comm* newcomm));
BAREMPI_FUNCTION(int, Comm_split_type, (MPI_Comm comm, int split_type, int key, MPI_Info info, MPI_Comm* newcomm));
BAREMPI_FUNCTION(int, Comm_free, (MPI_Comm* comm));
BAREMPI_FUNCTION(int, Intercomm_create, (MPI_Comm local_comm, int local_leader, MPI_Comm peer_comm, int remote_leader, int tag, MPI_Comm* newintercomm));
BAREMPI_FUNCTION(int, Intercomm_merge, (MPI_Comm intercomm, int high, MPI_Comm* newintracomm));

/* Attributes */
BAREMPI_FUNCTION(int, Comm_create_keyval, (MPI_Comm_copy_attr_function* comm_copy_attr_fn, MPI_Comm_delete_attr_function* comm_delete_attr_fn, int* comm_keyval, void* extra_state));
BAREMPI_FUNCTION(int, Comm_free_keyval, (int* comm_keyval));
BAREMPI_FUNCTION(int, Comm_set_attr, (MPI_Comm comm, int comm_keyval, void* attribute_val));
BAREMPI_FUNCTION(int, Comm_get_attr, (MPI_Comm comm, int comm_keyval, void* attribute_val, int* flag));
BAREMPI_FUNCTION(int, Comm_delete_attr, (MPI_Comm comm, int comm_keyval));
BAREMPI_FUNCTION(int, Type_create_keyval, (MPI_Type_copy_attr_function* type_copy_attr_fn, MPI_Type_delete_attr_function* type_delete_attr_fn, int* type_keyval, void* extra_state));
BAREMPI_FUNCTION(int, Type_free_keyval, (int* type_keyval));
BAREMPI_FUNCTION(int, Type_set_attr, (MPI_Datatype datatype, int type_keyval, void* attribute_val));
BAREMPI_FUNCTION(int, Type_get_attr, (MPI_Datatype datatype, int type_keyval, void* attribute_val, int* flag));
BAREMPI_FUNCTION(int, Type_delete_attr, (MPI_Datatype datatype, int type_keyval));
BAREMPI_FUNCTION(int, Win_create_keyval, (MPI_Win_copy_attr_function* win_copy_attr_fn, MPI_Win_delete_attr_function* win_delete_attr_fn, int* win_keyval, void* extra_state));
BAREMPI_FUNCTION(int, Win_free_keyval, (int* win_keyval));
BAREMPI_FUNCTION(int, Win_set_attr, (MPI_Win win, int win_keyval, void* attribute_val));
BAREMPI_FUNCTION(int, Win_get_attr, (MPI_Win win, int win_keyval, void* attribute_val, int* flag));
BAREMPI_FUNCTION(int, Win_delete_attr, (MPI_Win win, int win_keyval));

/* Topologies. The weights are pointers, or GCC warns about MPI_UNWEIGHTED. */
BAREMPI_FUNCTION(int, Topo_test, (MPI_Comm comm, int* status));
BAREMPI_FUNCTION(int, Dims_create, (int nnodes, int ndims, int dims[]));
BAREMPI_FUNCTION(int, Cart_create, (MPI_Comm comm_old, int ndims, const int dims[], const int periods[], int reorder, MPI_Comm* comm_cart));
BAREMPI_FUNCTION(int, Cart_sub, (MPI_Comm comm, const int remain_dims[], MPI_Comm* newcomm));
BAREMPI_FUNCTION(int, Cart_map, (MPI_Comm comm, int ndims, const int dims[], const int periods[], int* newrank));
BAREMPI_FUNCTION(int, Cartdim_get, (MPI_Comm comm, int* ndims));
BAREMPI_FUNCTION(int, Cart_get, (MPI_Comm comm, int maxdims, int dims[], int periods[], int coords[]));
BAREMPI_FUNCTION(int, Cart_rank, (MPI_Comm comm, const int coords[], int* rank));
BAREMPI_FUNCTION(int, Cart_coords, (MPI_Comm comm, int rank, int maxdims, int coords[]));
BAREMPI_FUNCTION(int, Cart_shift, (MPI_Comm comm, int direction, int disp, int* rank_source, int* rank_dest));
BAREMPI_FUNCTION(int, Graph_create, (MPI_Comm comm_old, int nnodes, const int index[], const int edges[], int reorder, MPI_Comm* comm_graph));
BAREMPI_FUNCTION(int, Graph_map, (MPI_Comm comm, int nnodes, const int index[], const int edges[], int* newrank));
BAREMPI_FUNCTION(int, Graphdims_get, (MPI_Comm comm, int* nnodes, int* nedges));
BAREMPI_FUNCTION(int, Graph_get, (MPI_Comm comm, int maxindex, int maxedges, int index[], int edges[]));
BAREMPI_FUNCTION(int, Graph_neighbors_count, (MPI_Comm comm, int rank, int* nneighbors));
BAREMPI_FUNCTION(int, Graph_neighbors, (MPI_Comm comm, int rank, int maxneighbors, int neighbors[]));
BAREMPI_FUNCTION(int, Dist_graph_create, (MPI_Comm comm_old, int n, const int sources[], const int degrees[], const int destinations[], const int* weights, MPI_Info info, int reorder, MPI_Comm* comm_dist_graph));
BAREMPI_FUNCTION(int, Dist_graph_create_adjacent, (MPI_Comm comm_old, int indegree, const int sources[], const int* sourceweights, int outdegree, const int destinations[], const int* destweights, MPI_Info info, int reorder, MPI_Comm* comm_dist_graph));
BAREMPI_FUNCTION(int, Dist_graph_neighbors_count, (MPI_Comm comm, int* indegree, int* outdegree, int* weighted));
BAREMPI_FUNCTION(int, Dist_graph_neighbors, (MPI_Comm comm, int maxindegree, int sources[], int* sourceweights, int maxoutdegree, int destinations[], int* destweights));

/* Starting and meeting other processes */
BAREMPI_FUNCTION(int, Comm_spawn, (const char* command, char** argv, int maxprocs, MPI_Info info, int root, MPI_Comm comm, MPI_Comm* intercomm, int* array_of_errcodes));
BAREMPI_FUNCTION(int, Comm_spawn_multiple, (int count, char** array_of_commands, char*** array_of_argv, const int array_of_maxprocs[], const MPI_Info array_of_info[], int root, MPI_Comm comm, MPI_Comm* intercomm, int* array_of_errcodes));
BAREMPI_FUNCTION(int, Comm_get_parent, (MPI_Comm* parent));
BAREMPI_FUNCTION(int, Comm_disconnect, (MPI_Comm* comm));
BAREMPI_FUNCTION(int, Open_port, (MPI_Info info, char* port_name));
BAREMPI_FUNCTION(int, Close_port, (const char* port_name));
BAREMPI_FUNCTION(int, Comm_accept, (const char* port_name, MPI_Info info, int root, MPI_Comm comm, MPI_Comm* newcomm));
BAREMPI_FUNCTION(int, Comm_connect, (const char* port_name, MPI_Info info, int root, MPI_Comm comm, MPI_Comm* newcomm));
BAREMPI_FUNCTION(int, Comm_join, (int fd, MPI_Comm* intercomm));
BAREMPI_FUNCTION(int, Publish_name, (const char* service_name, MPI_Info info, const char* port_name));
BAREMPI_FUNCTION(int, Unpublish_name, (const char* service_name, MPI_Info info, const char* port_name));
BAREMPI_FUNCTION(int, Lookup_name, (const char* service_name, MPI_Info info, char* port_name));

/* Windows */
#define BAREMPI_ALLOCATE MPI_Aint size, int disp_unit, MPI_Info info, MPI_Comm comm, void* baseptr, MPI_Win* win
BAREMPI_FUNCTION(int, Win_create, (void* base, MPI_Aint size, int disp_unit, MPI_Info info, MPI_Comm comm, MPI_Win* win));
BAREMPI_FUNCTION(int, Win_allocate, (BAREMPI_ALLOCATE));
BAREMPI_FUNCTION(int, Win_allocate_shared, (BAREMPI_ALLOCATE));
BAREMPI_FUNCTION(int, Win_create_dynamic, (MPI_Info info, MPI_Comm comm, MPI_Win* win));
BAREMPI_FUNCTION(int, Win_free, (MPI_Win* win));
BAREMPI_FUNCTION(int, Win_attach, (MPI_Win win, void* base, MPI_Aint size));
BAREMPI_FUNCTION(int, Win_detach, (MPI_Win win, const void* base));
BAREMPI_FUNCTION(int, Win_shared_query, (MPI_Win win, int rank, MPI_Aint* size, int* disp_unit, void* baseptr));
BAREMPI_FUNCTION(int, Win_get_group, (MPI_Win win, MPI_Group* group));
BAREMPI_FUNCTION(int, Win_set_info, (MPI_Win win, MPI_Info info));
BAREMPI_FUNCTION(int, Win_get_info, (MPI_Win win, MPI_Info* info_used));
BAREMPI_FUNCTION(int, Win_set_name, (MPI_Win win, const char* win_name));
BAREMPI_FUNCTION(int, Win_get_name, (MPI_Win win, char* win_name, int* resultlen));

/* One-sided calls, most with a form that gives a request */
#define BAREMPI_ORIGIN void* origin_addr, int origin_count, MPI_Datatype origin_datatype
#define BAREMPI_TARGET int target_rank, MPI_Aint target_disp, int target_count, MPI_Datatype target_datatype
#define BAREMPI_GET BAREMPI_ORIGIN, BAREMPI_TARGET
#define BAREMPI_PUT const BAREMPI_GET
#define BAREMPI_ACCUMULATE BAREMPI_PUT, MPI_Op op
#define BAREMPI_GET_ACCUMULATE const BAREMPI_ORIGIN, void* result_addr, int result_count, MPI_Datatype result_datatype, BAREMPI_TARGET, MPI_Op op
#define BAREMPI_ACCESS(plain, requested, parameters) \
    BAREMPI_FUNCTION(int, plain, (parameters, MPI_Win win)); \
    BAREMPI_FUNCTION(int, requested, (parameters, MPI_Win win, MPI_Request* request))
BAREMPI_ACCESS(Put, Rput, BAREMPI_PUT);
BAREMPI_ACCESS(Get, Rget, BAREMPI_GET);
BAREMPI_ACCESS(Accumulate, Raccumulate, BAREMPI_ACCUMULATE);
BAREMPI_ACCESS(Get_accumulate, Rget_accumulate, BAREMPI_GET_ACCUMULATE);
BAREMPI_FUNCTION(int, Fetch_and_op, (const void* origin_addr, void* result_addr, MPI_Datatype datatype, int target_rank, MPI_Aint target_disp, MPI_Op op, MPI_Win win));
BAREMPI_FUNCTION(int, Compare_and_swap, (const void* origin_addr, const void* compare_addr, void* result_addr, MPI_Datatype datatype, int target_rank, MPI_Aint target_disp, MPI_Win win));

/* Synchronizing windows */
BAREMPI_FUNCTION(int, Win_fence, (int assert, MPI_Win win));
BAREMPI_FUNCTION(int, Win_post, (MPI_Group group, int assert, MPI_Win win));
BAREMPI_FUNCTION(int, Win_start, (MPI_Group group, int assert, MPI_Win win));
BAREMPI_FUNCTION(int, Win_complete, (MPI_Win win));
BAREMPI_FUNCTION(int, Win_wait, (MPI_Win win));
BAREMPI_FUNCTION(int, Win_test, (MPI_Win win, int* flag));
BAREMPI_FUNCTION(int, Win_lock, (int lock_type, int rank, int assert, MPI_Win win));
BAREMPI_FUNCTION(int, Win_unlock, (int rank, MPI_Win win));
BAREMPI_FUNCTION(int, Win_lock_all, (int assert, MPI_Win win));
BAREMPI_FUNCTION(int, Win_unlock_all, (MPI_Win win));
BAREMPI_FUNCTION(int, Win_flush, (int rank, MPI_Win win));
BAREMPI_FUNCTION(int, Win_flush_local, (int rank, MPI_Win win));
BAREMPI_FUNCTION(int, Win_flush_all, (MPI_Win win));
BAREMPI_FUNCTION(int, Win_flush_local_all, (MPI_Win win));
BAREMPI_FUNCTION(int, Win_sync, (MPI_Win win));

/* Files */
BAREMPI_FUNCTION(int, File_open, (MPI_Comm comm, const char* filename, int amode, MPI_Info info, MPI_File* fh));
BAREMPI_FUNCTION(int, File_close, (MPI_File* fh));
BAREMPI_FUNCTION(int, File_delete, (const char* filename, MPI_Info info));
BAREMPI_FUNCTION(int, File_set_size, (MPI_File fh, MPI_Offset size));
BAREMPI_FUNCTION(int, File_preallocate, (MPI_File fh, MPI_Offset size));
BAREMPI_FUNCTION(int, File_get_size, (MPI_File fh, MPI_Offset* size));
BAREMPI_FUNCTION(int, File_get_group, (MPI_File fh, MPI_Group* group));
BAREMPI_FUNCTION(int, File_get_amode, (MPI_File fh, int* amode));
BAREMPI_FUNCTION(int, File_set_info, (MPI_File fh, MPI_Info info));
BAREMPI_FUNCTION(int, File_get_info, (MPI_File fh, MPI_Info* info_used));
BAREMPI_FUNCTION(int, File_set_view, (MPI_File fh, MPI_Offset disp, MPI_Datatype etype, MPI_Datatype filetype, const char* datarep, MPI_Info info));
BAREMPI_FUNCTION(int, File_get_view, (MPI_File fh, MPI_Offset* disp, MPI_Datatype* etype, MPI_Datatype* filetype, char* datarep));
BAREMPI_FUNCTION(int, File_get_type_extent, (MPI_File fh, MPI_Datatype datatype, MPI_Aint* extent));
BAREMPI_FUNCTION(int, Register_datarep, (const char* datarep, MPI_Datarep_conversion_function* read_conversion_fn, MPI_Datarep_conversion_function* write_conversion_fn, MPI_Datarep_extent_function* dtype_file_extent_fn, void* extra_state));
BAREMPI_FUNCTION(int, File_seek, (MPI_File fh, MPI_Offset offset, int whence));
BAREMPI_FUNCTION(int, File_seek_shared, (MPI_File fh, MPI_Offset offset, int whence));
BAREMPI_FUNCTION(int, File_get_position, (MPI_File fh, MPI_Offset* offset));
BAREMPI_FUNCTION(int, File_get_position_shared, (MPI_File fh, MPI_Offset* offset));
BAREMPI_FUNCTION(int, File_get_byte_offset, (MPI_File fh, MPI_Offset offset, MPI_Offset* disp));
BAREMPI_FUNCTION(int, File_set_atomicity, (MPI_File fh, int flag));
BAREMPI_FUNCTION(int, File_get_atomicity, (MPI_File fh, int* flag));
BAREMPI_FUNCTION(int, File_sync, (MPI_File fh));

/* Reading and writing files, most with a non-blocking or a split form */
#define BAREMPI_READ MPI_File fh, void* buf, int count, MPI_Datatype datatype
#define BAREMPI_WRITE MPI_File fh, const void* buf, int count, MPI_Datatype datatype
#define BAREMPI_READ_AT MPI_File fh, MPI_Offset offset, void* buf, int count, MPI_Datatype datatype
#define BAREMPI_WRITE_AT MPI_File fh, MPI_Offset offset, const void* buf, int count, MPI_Datatype datatype
#define BAREMPI_TRANSFER(name, parameters) \
    BAREMPI_FUNCTION(int, File_##name, (parameters, MPI_Status* status)); \
    BAREMPI_FUNCTION(int, File_i##name, (parameters, MPI_Request* request))
#define BAREMPI_SPLIT(name, parameters, data) \
    BAREMPI_FUNCTION(int, File_##name##_begin, (parameters)); \
    BAREMPI_FUNCTION(int, File_##name##_end, (MPI_File fh, data buf, MPI_Status* status))
BAREMPI_TRANSFER(read, BAREMPI_READ);
BAREMPI_TRANSFER(read_all, BAREMPI_READ);
BAREMPI_TRANSFER(read_at, BAREMPI_READ_AT);
BAREMPI_TRANSFER(read_at_all, BAREMPI_READ_AT);
BAREMPI_TRANSFER(read_shared, BAREMPI_READ);
BAREMPI_FUNCTION(int, File_read_ordered, (BAREMPI_READ, MPI_Status* status));
BAREMPI_SPLIT(read_all, BAREMPI_READ, void*);
BAREMPI_SPLIT(read_at_all, BAREMPI_READ_AT, void*);
BAREMPI_SPLIT(read_ordered, BAREMPI_READ, void*);
BAREMPI_TRANSFER(write, BAREMPI_WRITE);
BAREMPI_TRANSFER(write_all, BAREMPI_WRITE);
BAREMPI_TRANSFER(write_at, BAREMPI_WRITE_AT);
BAREMPI_TRANSFER(write_at_all, BAREMPI_WRITE_AT);
BAREMPI_TRANSFER(write_shared, BAREMPI_WRITE);
BAREMPI_FUNCTION(int, File_write_ordered, (BAREMPI_WRITE, MPI_Status* status));
BAREMPI_SPLIT(write_all, BAREMPI_WRITE, const void*);
BAREMPI_SPLIT(write_at_all, BAREMPI_WRITE_AT, const void*);
BAREMPI_SPLIT(write_ordered, BAREMPI_WRITE, const void*);

/* The tool interface */
BAREMPI_FUNCTION(int, T_init_thread, (int required, int* provided));
BAREMPI_FUNCTION(int, T_finalize, (void));
BAREMPI_FUNCTION(int, T_enum_get_info, (MPI_T_enum enumtype, int* num, char* name, int* name_len));
BAREMPI_FUNCTION(int, T_enum_get_item, (MPI_T_enum enumtype, int index, int* value, char* name, int* name_len));
BAREMPI_FUNCTION(int, T_cvar_get_num, (int* num_cvar));
BAREMPI_FUNCTION(int, T_cvar_get_info, (int cvar_index, char* name, int* name_len, int* verbosity, MPI_Datatype* datatype, MPI_T_enum* enumtype, char* desc, int* desc_len, int* bind, int* scope));
BAREMPI_FUNCTION(int, T_cvar_get_index, (const char* name, int* cvar_index));
BAREMPI_FUNCTION(int, T_cvar_handle_alloc, (int cvar_index, void* obj_handle, MPI_T_cvar_handle* handle, int* count));
BAREMPI_FUNCTION(int, T_cvar_handle_free, (MPI_T_cvar_handle* handle));
BAREMPI_FUNCTION(int, T_cvar_read, (MPI_T_cvar_handle handle, void* buf));
BAREMPI_FUNCTION(int, T_cvar_write, (MPI_T_cvar_handle handle, const void* buf));
BAREMPI_FUNCTION(int, T_pvar_get_num, (int* num_pvar));
BAREMPI_FUNCTION(int, T_pvar_get_info, (int pvar_index, char* name, int* name_len, int* verbosity, int* var_class, MPI_Datatype* datatype, MPI_T_enum* enumtype, char* desc, int* desc_len, int* bind, int* readonly, int* continuous, int* atomic));
BAREMPI_FUNCTION(int, T_pvar_get_index, (const char* name, int var_class, int* pvar_index));
BAREMPI_FUNCTION(int, T_pvar_session_create, (MPI_T_pvar_session* session));
BAREMPI_FUNCTION(int, T_pvar_session_free, (MPI_T_pvar_session* session));
BAREMPI_FUNCTION(int, T_pvar_handle_alloc, (MPI_T_pvar_session session, int pvar_index, void* obj_handle, MPI_T_pvar_handle* handle, int* count));
BAREMPI_FUNCTION(int, T_pvar_handle_free, (MPI_T_pvar_session session, MPI_T_pvar_handle* handle));
BAREMPI_FUNCTION(int, T_pvar_start, (MPI_T_pvar_session session, MPI_T_pvar_handle handle));
BAREMPI_FUNCTION(int, T_pvar_stop, (MPI_T_pvar_session session, MPI_T_pvar_handle handle));
BAREMPI_FUNCTION(int, T_pvar_reset, (MPI_T_pvar_session session, MPI_T_pvar_handle handle));
BAREMPI_FUNCTION(int, T_pvar_read, (MPI_T_pvar_session session, MPI_T_pvar_handle handle, void* buf));
BAREMPI_FUNCTION(int, T_pvar_write, (MPI_T_pvar_session session, MPI_T_pvar_handle handle, const void* buf));
BAREMPI_FUNCTION(int, T_pvar_readreset, (MPI_T_pvar_session session, MPI_T_pvar_handle handle, void* buf));
BAREMPI_FUNCTION(int, T_category_get_num, (int* num_cat));
BAREMPI_FUNCTION(int, T_category_changed, (int* stamp));
BAREMPI_FUNCTION(int, T_category_get_info, (int cat_index, char* name, int* name_len, char* desc, int* desc_len, int* num_cvars, int* num_pvars, int* num_categories));
BAREMPI_FUNCTION(int, T_category_get_index, (const char* name, int* cat_index));
BAREMPI_FUNCTION(int, T_category_get_cvars, (int cat_index, int len, int indices[]));
BAREMPI_FUNCTION(int, T_category_get_pvars, (int cat_index, int len, int indices[]));
BAREMPI_FUNCTION(int, T_category_get_categories, (int cat_index, int len, int indices[]));

/* Handles and statuses for Fortran */
#define BAREMPI_CONVERSIONS(name, handle) \
    BAREMPI_FUNCTION(MPI_Fint, name##_c2f, (handle object)); \
    BAREMPI_FUNCTION(handle, name##_f2c, (MPI_Fint object))
BAREMPI_CONVERSIONS(Comm, MPI_Comm);
BAREMPI_CONVERSIONS(Type, MPI_Datatype);
BAREMPI_CONVERSIONS(Group, MPI_Group);
BAREMPI_CONVERSIONS(Request, MPI_Request);
BAREMPI_CONVERSIONS(Message, MPI_Message);
BAREMPI_CONVERSIONS(Op, MPI_Op);
BAREMPI_CONVERSIONS(Info, MPI_Info);
BAREMPI_CONVERSIONS(Errhandler, MPI_Errhandler);
BAREMPI_CONVERSIONS(Win, MPI_Win);
BAREMPI_CONVERSIONS(File, MPI_File);
BAREMPI_FUNCTION(int, Status_c2f, (const MPI_Status* c_status, MPI_Fint* f_status));
BAREMPI_FUNCTION(int, Status_f2c, (const MPI_Fint* f_status, MPI_Status* c_status));
BAREMPI_FUNCTION(int, Status_c2f08, (const MPI_Status* c_status, MPI_F08_status* f08_status));
BAREMPI_FUNCTION(int, Status_f082c, (const MPI_F08_status* f08_status, MPI_Status* c_status));
BAREMPI_FUNCTION(int, Status_f2f08, (const MPI_Fint* f_status, MPI_F08_status* f08_status));
BAREMPI_FUNCTION(int, Status_f082f, (const MPI_F08_status* f08_status, MPI_Fint* f_status));
extern MPI_F08_status* MPI_F08_STATUS_IGNORE;
extern MPI_F08_status* MPI_F08_STATUSES_IGNORE;
extern MPI_Fint* MPI_F_STATUS_IGNORE;
extern MPI_Fint* MPI_F_STATUSES_IGNORE;

/* MPI-1's names, which old programs still use */
BAREMPI_FUNCTION(int, Address, (const void* location, MPI_Aint* address));
BAREMPI_FUNCTION(int, Type_hvector, (int count, int blocklength, MPI_Aint stride, BAREMPI_OLD_NEW));
BAREMPI_FUNCTION(int, Type_hindexed, (int count, const int array_of_blocklengths[], const MPI_Aint array_of_displacements[], BAREMPI_OLD_NEW));
BAREMPI_FUNCTION(int, Type_struct, (int count, const int array_of_blocklengths[], const MPI_Aint array_of_displacements[], const MPI_Datatype array_of_types[], MPI_Datatype* newtype));
BAREMPI_FUNCTION(int, Type_extent, (MPI_Datatype datatype, MPI_Aint* extent));
BAREMPI_FUNCTION(int, Type_lb, (MPI_Datatype datatype, MPI_Aint* displacement));
BAREMPI_FUNCTION(int, Type_ub, (MPI_Datatype datatype, MPI_Aint* displacement));
BAREMPI_FUNCTION(int, Errhandler_create, (MPI_Comm_errhandler_function* handler_fn, MPI_Errhandler* errhandler));
BAREMPI_FUNCTION(int, Errhandler_set, (MPI_Comm comm, MPI_Errhandler errhandler));
BAREMPI_FUNCTION(int, Errhandler_get, (MPI_Comm comm, MPI_Errhandler* errhandler));
BAREMPI_FUNCTION(int, Keyval_create, (MPI_Comm_copy_attr_function* copy_fn, MPI_Comm_delete_attr_function* delete_fn, int* keyval, void* extra_state));
BAREMPI_FUNCTION(int, Keyval_free, (int* keyval));
BAREMPI_FUNCTION(int, Attr_put, (MPI_Comm comm, int keyval, void* attribute_val));
BAREMPI_FUNCTION(int, Attr_get, (MPI_Comm comm, int keyval, void* attribute_val, int* flag));
BAREMPI_FUNCTION(int, Attr_delete, (MPI_Comm comm, int keyval));
/* clang-format on */

#ifdef __cplusplus
}
#endif

#endif
