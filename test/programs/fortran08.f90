! What mpi_f08 does differently: typed handles and statuses, optional errors, and C pointers.
subroutine modern(rank)
  use mpi_f08
  use, intrinsic :: iso_c_binding
  implicit none
  integer :: rank, count, error, total
  integer, pointer :: cells(:)
  type(c_ptr) :: base
  type(MPI_Win) :: window
  type(MPI_File) :: file
  type(MPI_Status) :: status
  type(MPI_Request) :: requests(1)
  type(MPI_Op) :: op
  procedure(MPI_User_function) :: add

  call MPI_Win_allocate(4_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, MPI_COMM_WORLD, base, window)
  call c_f_pointer(base, cells, [1])
  cells = 0
  call MPI_Win_fence(0, window)
  call MPI_Accumulate(rank, 1, MPI_INTEGER, 0, 0_MPI_ADDRESS_KIND, 1, MPI_INTEGER, MPI_SUM, window)
  call MPI_Win_fence(0, window)
  call MPI_F_sync_reg(cells)
  call MPI_Op_create(add, .true., op)
  call MPI_Allreduce(rank, total, 1, MPI_INTEGER, op, MPI_COMM_WORLD)
  if (rank == 0 .and. cells(1) /= total) error stop 'a window'
  call MPI_Win_free(window)
  if (window /= MPI_WIN_NULL) error stop 'a handle'

  call MPI_File_open(MPI_COMM_WORLD, 'absent', MPI_MODE_RDONLY, MPI_INFO_NULL, file, error)
  if (error /= MPI_ERR_NO_SUCH_FILE) error stop 'an error'
  call MPI_File_open(MPI_COMM_WORLD, 'ranks ', MPI_MODE_CREATE + MPI_MODE_RDWR, MPI_INFO_NULL, file)
  call MPI_File_write_ordered(file, rank, 1, MPI_INTEGER, status)
  call MPI_Get_count(status, MPI_INTEGER, count)
  call MPI_File_iread_at(file, 4_MPI_OFFSET_KIND * rank, total, 1, MPI_INTEGER, requests(1))
  call MPI_Waitall(1, requests, MPI_STATUSES_IGNORE)
  if (count /= 1 .or. total /= rank) error stop 'a file'
  call MPI_File_close(file)

  call MPI_Sendrecv(rank, 1, MPI_INTEGER, rank, 3, total, 1, MPI_INTEGER, rank, 3, MPI_COMM_WORLD, status)
  if (status%MPI_TAG /= 3) error stop 'a status'
end subroutine

subroutine add(invec, inoutvec, len, datatype)
  use mpi_f08
  use, intrinsic :: iso_c_binding
  type(c_ptr), value :: invec, inoutvec
  integer :: len
  type(MPI_Datatype) :: datatype
  integer, pointer :: in(:), inout(:)
  call c_f_pointer(invec, in, [len])
  call c_f_pointer(inoutvec, inout, [len])
  if (datatype == MPI_INTEGER) inout = inout + in
end subroutine
