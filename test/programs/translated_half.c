/* The part of translated.f90 that is in C. */
#include <assert.h>
#include <mpi.h>

static void add(void* in, void* inout, int* count, MPI_Datatype* datatype) {
    assert(*count == 1 && *datatype == MPI_INTEGER);
    *(int*)inout += *(int*)in;
}

void in_c_(MPI_Fint* comm, MPI_Fint* real, MPI_Fint* file, MPI_Fint* status, MPI_Fint* ignored,
           MPI_Fint* op) {
    int number = 0;
    MPI_Topo_test(MPI_Comm_f2c(*comm), &number);
    assert(number == MPI_DIST_GRAPH && MPI_Type_f2c(*real) == MPI_REAL);
    MPI_File_get_amode(MPI_File_f2c(*file), &number);
    assert(number == (MPI_MODE_CREATE | MPI_MODE_RDWR));
    MPI_Status own;
    MPI_Status_f2c(status, &own);
    MPI_Get_count(&own, MPI_INTEGER, &number);
    assert(number == 1 && ignored == MPI_F_STATUS_IGNORE);
    MPI_Op made;
    MPI_Op_create(add, 1, &made);
    *op = MPI_Op_c2f(made);
}
