! One of each kind of argument that Fortran passes differently from C, through the module.
program bindings
  use mpi
  implicit none
  integer :: rank, size, error, total, which, key, op, comm, info, length, types(2), requests(2)
  integer :: status(MPI_STATUS_SIZE), got(2), pair
  integer(MPI_ADDRESS_KIND) :: value, places(2)
  logical :: flag
  character(len=20) :: text
  double precision :: start
  external :: larger

  call MPI_Init(error)
  start = MPI_Wtime()
  call MPI_Comm_get_parent(comm, error)
  if (comm /= MPI_COMM_NULL) then
    call get_command_argument(2, text)
    call MPI_Send(text, 20, MPI_CHARACTER, 0, 0, comm, error)
    call MPI_Finalize(error)
    stop
  end if
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(comm=MPI_COMM_WORLD, size=size, ierror=error)

  total = rank
  call MPI_Op_create(larger, .true., op, error)
  call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, op, MPI_COMM_WORLD, error)
  call check(total == size - 1, 'a reduction in place')

  call MPI_Get_address(size, places(1), error)
  call MPI_Get_address(total, places(2), error)
  types = MPI_INTEGER
  call MPI_Type_create_struct(2, [1, 1], places, types, pair, error)
  call MPI_Type_commit(pair, error)
  requests(1) = MPI_REQUEST_NULL
  call MPI_Irecv(got, 2, MPI_INTEGER, rank, 9, MPI_COMM_WORLD, requests(2), error)
  call MPI_Send(MPI_BOTTOM, 1, pair, rank, 9, MPI_COMM_WORLD, error)
  call MPI_Waitany(2, requests, which, status, error)
  call check(which == 2 .and. status(MPI_TAG) == 9 .and. all(got == [size, total]), 'a request')
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)

  call MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, key, 0_8, error)
  call MPI_Comm_set_attr(MPI_COMM_WORLD, key, 2_8**40, error)
  call MPI_Comm_dup(MPI_COMM_WORLD, comm, error)
  call MPI_Comm_get_attr(comm, key, value, flag, error)
  call check(flag .and. value == 2_8**40, 'an attribute')
  call MPI_Comm_get_attr(comm, MPI_TAG_UB, value, flag, error)
  call check(value == huge(0), 'a predefined attribute')

  call MPI_Info_create(info, error)
  call MPI_Info_set(info, ' colour ', 'deep red   ', error)
  call MPI_Info_get(info, 'colour', 20, text, flag, error)
  call check(flag .and. text == 'deep red', 'a string')
  call MPI_Sizeof(places, length, error)
  call check(length == 8 .and. MPI_Wtime() >= start, 'a size and a time')

  call get_command_argument(0, text)
  call MPI_Comm_spawn(text, ['one  ', 'two  ', '     '], 1, MPI_INFO_NULL, 0, MPI_COMM_SELF, comm, &
                      MPI_ERRCODES_IGNORE, error)
  call MPI_Recv(text, 20, MPI_CHARACTER, 0, 0, comm, MPI_STATUS_IGNORE, error)
  call check(text == 'two', 'a spawn')

  call old_style(rank)
  call modern(rank)
  call MPI_Finalize(error)
contains
  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(len=*), intent(in) :: what
    if (.not. holds .or. error /= MPI_SUCCESS) error stop what
  end subroutine
end program

subroutine larger(in, inout, count, datatype)
  use mpi
  integer :: count, datatype, in(count), inout(count)
  if (datatype == MPI_INTEGER) inout = max(in, inout)
end subroutine
