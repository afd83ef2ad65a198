! Handles after they have been freed, and MPI_BOTTOM with addresses as displacements.
program handles
  use mpi
  implicit none
  character(len=10) :: case
  integer :: error

  call MPI_Init(error)
  call get_command_argument(1, case)
  if (case == 'freed') then
    call freed()
  else
    call bottom()
  end if
  call MPI_Finalize(error)
contains
  subroutine freed()
    integer :: kind, first, stale, next
    integer, parameter :: classes(*) = [MPI_ERR_COMM, MPI_ERR_GROUP, MPI_ERR_TYPE, MPI_ERR_INFO, &
      MPI_ERR_KEYVAL, MPI_ERR_REQUEST, MPI_ERR_WIN, MPI_ERR_FILE, MPI_ERR_OP, MPI_ERR_ARG, &
      MPI_ERR_REQUEST]
    call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN, error)
    do kind = 1, size(classes)
      first = make(kind)
      stale = first
      if (free(kind, first) /= MPI_SUCCESS) error stop 'the first object'
      next = make(kind)
      if (free(kind, stale) /= classes(kind)) error stop 'a freed handle'
      if (free(kind, next) /= MPI_SUCCESS) error stop 'the next object'
    end do
  end subroutine

  integer function make(kind) result(handle)
    integer, intent(in) :: kind
    integer, parameter :: self = MPI_COMM_SELF
    external :: never_called
    select case (kind)
    case (1); call MPI_Comm_dup(self, handle, error)
    case (2); call MPI_Comm_group(self, handle, error)
    case (3); call MPI_Type_dup(MPI_REAL, handle, error)
    case (4); call MPI_Info_create(handle, error)
    case (5); call MPI_Keyval_create(MPI_DUP_FN, MPI_NULL_DELETE_FN, handle, 0, error)
    case (6); call MPI_Ibarrier(self, handle, error)
    case (7); call MPI_Win_create_dynamic(MPI_INFO_NULL, self, handle, error)
    case (8); call MPI_File_open(self, 'file', MPI_MODE_CREATE + MPI_MODE_RDWR, MPI_INFO_NULL, handle, error)
    case (9); call MPI_Op_create(never_called, .true., handle, error)
    case (10); call MPI_Comm_create_errhandler(never_called, handle, error)
    case default
      call MPI_Send(MPI_BOTTOM, 0, MPI_REAL, 0, 0, self, error)
      call MPI_Mprobe(0, 0, self, handle, MPI_STATUS_IGNORE, error)
    end select
  end function

  integer function free(kind, handle) result(code)
    integer :: kind, handle
    select case (kind)
    case (1); call MPI_Comm_free(handle, code)
    case (2); call MPI_Group_free(handle, code)
    case (3); call MPI_Type_free(handle, code)
    case (4); call MPI_Info_free(handle, code)
    case (5); call MPI_Keyval_free(handle, code)
    case (6); call MPI_Wait(handle, MPI_STATUS_IGNORE, code)
    case (7); call MPI_Win_free(handle, code)
    case (8); call MPI_File_close(handle, code)
    case (9); call MPI_Op_free(handle, code)
    case (10); call MPI_Errhandler_free(handle, code)
    case default; call MPI_Mrecv(MPI_BOTTOM, 0, MPI_REAL, handle, MPI_STATUS_IGNORE, code)
    end select
  end function

  subroutine bottom()
    integer, volatile :: out(2), in(2)
    integer(MPI_ADDRESS_KIND) :: from(2), to(2)
    integer :: ring, side
    out = [7, 8]
    in = 0
    do side = 1, 2
      call MPI_Get_address(out(side), from(side), error)
      call MPI_Get_address(in(side), to(side), error)
    end do
    call MPI_Cart_create(MPI_COMM_SELF, 1, [1], [.true.], .false., ring, error)
    call MPI_Neighbor_alltoallw(MPI_BOTTOM, [1, 1], from, [MPI_INTEGER, MPI_INTEGER], &
                                MPI_BOTTOM, [1, 1], to, [MPI_INTEGER, MPI_INTEGER], ring, error)
    if (any(in /= [8, 7])) error stop 'the bottom'
  end subroutine
end program

subroutine never_called()
  error stop 'a callback'
end subroutine
