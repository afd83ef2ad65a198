! A profiling wrapper of the program's own, and the markers that are known by their addresses.
program profiled
  implicit none
  include 'mpif.h'
  integer :: error, barriers, total, size
  common /profile/ barriers

  barriers = 0
  call MPI_Init(error)
  call MPI_Barrier(MPI_COMM_WORLD, error)
  call PMPI_Barrier(MPI_COMM_WORLD, error)
  call MPI_Comm_size(MPI_COMM_WORLD, size, error)
  total = 1
  call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  if (barriers /= 1 .or. total /= size) error stop 'a wrapper or a marker'
  call MPI_Sendrecv(size, 1, MPI_INTEGER, 0, 7, total, 1, MPI_INTEGER, 0, 7, MPI_COMM_SELF, &
                    MPI_STATUS_IGNORE, error)
  if (any(MPI_STATUS_IGNORE /= 0)) error stop 'an ignored status'
  call MPI_Finalize(error)
end program

subroutine MPI_Barrier(comm, error)
  integer :: comm, error, barriers
  common /profile/ barriers
  barriers = barriers + 1
  call PMPI_Barrier(comm, error)
end subroutine
