! Fortran's callbacks and special values, under whichever ABI it is built for, and the same objects
! as C has them in translated_half.c.
program translated
  use mpi
  use, intrinsic :: iso_c_binding, only: c_ptr, c_f_pointer
  implicit none
  integer :: error, rank, comm, key, handler, request, win, file, op, number, seen, code
  integer :: status(MPI_STATUS_SIZE), statuses(MPI_STATUS_SIZE, 2), requests(2), none(1)
  integer(MPI_ADDRESS_KIND) :: value
  integer, pointer :: memory
  type(c_ptr) :: address
  logical :: flag
  common /callbacks/ seen, code
  external :: on_error, on_delete, on_query, on_free, on_cancel

  call MPI_Init_thread(MPI_THREAD_FUNNELED, number, error)
  call check(number == MPI_THREAD_FUNNELED, 'a thread level')
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_HOST, value, flag, error)
  call check(value == MPI_PROC_NULL, 'a predefined attribute')

  call MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, key, 0_8, error)
  call MPI_Comm_set_attr(MPI_COMM_SELF, key, 1_8, error)
  call MPI_Comm_delete_attr(MPI_COMM_SELF, key, error)
  call MPI_Comm_free_keyval(key, error)
  call check(seen == MPI_COMM_SELF .and. key == MPI_KEYVAL_INVALID, 'a delete callback')

  call MPI_Comm_create_errhandler(on_error, handler, error)
  call MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler, error)
  call MPI_Comm_call_errhandler(MPI_COMM_WORLD, MPI_ERR_WIN, error)
  call check(seen == MPI_COMM_WORLD .and. code == MPI_ERR_WIN, 'an error handler')
  call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL, error)

  call MPI_Grequest_start(on_query, on_free, on_cancel, 0_8, request, error)
  call MPI_Grequest_complete(request, error)
  call MPI_Irecv(number, 1, MPI_INTEGER, MPI_PROC_NULL, 0, MPI_COMM_WORLD, requests(1), error)
  requests(2) = request
  call MPI_Waitall(2, requests, statuses, error)
  call check(statuses(MPI_SOURCE, 1) == MPI_PROC_NULL .and. statuses(MPI_TAG, 2) == 7, 'statuses')

  call MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 0, none, MPI_UNWEIGHTED, 0, none, &
                                      MPI_UNWEIGHTED, MPI_INFO_NULL, .false., comm, error)
  call MPI_Dist_graph_neighbors_count(comm, number, number, flag, error)
  call MPI_Topo_test(comm, number, error)
  call check(.not. flag .and. number == MPI_DIST_GRAPH, 'a graph without weights')

  call MPI_Win_allocate(4_8, 4, MPI_INFO_NULL, MPI_COMM_SELF, address, win, error)
  call c_f_pointer(address, memory)
  call MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, MPI_MODE_NOCHECK, win, error)
  call MPI_Put(42, 1, MPI_INTEGER, 0, 0_8, 1, MPI_INTEGER, win, error)
  call MPI_Win_unlock(0, win, error)
  call check(memory == 42, 'a window')
  call MPI_Win_free(win, error)

  call register_plain(error)
  call MPI_File_open(MPI_COMM_WORLD, 'file', MPI_MODE_CREATE + MPI_MODE_RDWR, MPI_INFO_NULL, file, &
                     error)
  call MPI_File_set_view(file, 0_8, MPI_INTEGER, MPI_INTEGER, 'plain', MPI_INFO_NULL, error)
  call MPI_File_write_ordered(file, rank, 1, MPI_INTEGER, status, error)
  call check(seen == MPI_INTEGER, 'a data representation')

  call in_c(comm, MPI_REAL, file, status, MPI_STATUS_IGNORE, op)
  number = 3
  call MPI_Reduce_local(4, number, 1, MPI_INTEGER, op, error)
  call check(number == 7, 'an operation that C has made')
  call MPI_File_close(file, error)
  call MPI_Finalize(error)
contains
  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(len=*), intent(in) :: what
    if (.not. holds .or. error /= MPI_SUCCESS) error stop what
  end subroutine
end program

subroutine on_error(comm, error_code)
  integer :: comm, error_code, seen, code
  common /callbacks/ seen, code
  seen = comm
  code = error_code
end subroutine

subroutine on_delete(comm, key, value, extra, error)
  integer :: comm, key, error, seen, code
  integer(8) :: value, extra
  common /callbacks/ seen, code
  seen = comm
  error = 0
end subroutine

subroutine on_query(extra, status, error)
  use mpi
  integer(8) :: extra
  integer :: status(MPI_STATUS_SIZE), error
  status(MPI_TAG) = 7
  error = 0
end subroutine

subroutine on_free(extra, error)
  integer(8) :: extra
  integer :: error
  error = 0
end subroutine

subroutine on_cancel(extra, complete, error)
  integer(8) :: extra
  logical :: complete
  integer :: error
  error = 0
end subroutine

! MPICH's module lacks MPI_CONVERSION_FN_NULL.
subroutine register_plain(error)
  implicit none
  include 'mpif.h'
  integer :: error
  external :: measure
  call MPI_Register_datarep('plain', MPI_CONVERSION_FN_NULL, MPI_CONVERSION_FN_NULL, measure, &
                            0_8, error)
end subroutine

subroutine measure(datatype, extent, extra, error)
  integer :: datatype, error, seen, code
  integer(8) :: extent, extra
  common /callbacks/ seen, code
  seen = datatype
  extent = 4
  error = 0
end subroutine
