! mpi_f08's sections of arrays and its large counts, and MPI 5.0's calls whose Fortran differs from C.
program sections
    use mpi_f08
    use, intrinsic :: iso_c_binding
    implicit none
    integer :: rank, ranks, next, previous, i

    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks)
    next = mod(rank + 1, ranks)
    previous = mod(rank + ranks - 1, ranks)
    call check(MPI_SUBARRAYS_SUPPORTED .and. MPI_ASYNC_PROTECTS_NONBLOCKING, "constants")
    call messages()
    call collectives()
    call windows_and_files()
    call large_counts()
    call sessions()
    call MPI_Finalize()

contains

    subroutine check(holds, what)
        logical, intent(in) :: holds
        character(*), intent(in) :: what
        if (holds) return
        write (0, *) "rank", rank, what
        call MPI_Abort(MPI_COMM_WORLD, 99)
    end subroutine

    function cube(seed)
        integer, intent(in) :: seed
        integer :: cube(6, 5, 4)
        cube = reshape([(1000 * seed + i, i = 1, 120)], [6, 5, 4])
    end function

    subroutine messages()
        integer, asynchronous :: out(6, 5, 4), in(40)
        integer :: theirs(6, 5, 4), flat(18), error
        type(MPI_Request) :: requests(2)
        type(MPI_Datatype) :: pairs
        type particle
            real(8) :: mass
            integer :: number
        end type
        type(particle), target, asynchronous :: particles(3)
        integer, pointer :: numbers(:)

        out = cube(rank)
        theirs = cube(previous)
        flat = reshape(theirs(6:1:-2, 2:4, 1:4:3), [18])
        in = -1
        call MPI_Irecv(in(2:40:2), 17, MPI_INTEGER, previous, 0, MPI_COMM_WORLD, requests(1))
        call MPI_Isend(out(6:1:-2, 2:4, 1:4:3), 17, MPI_INTEGER, next, 0, MPI_COMM_WORLD, requests(2))
        call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
        call check(all(in(2:34:2) == flat(1:17)) .and. count(in == -1) == 23, "part of a section")

        call MPI_Type_vector(4, 2, 5, MPI_INTEGER, pairs)
        call MPI_Type_commit(pairs)
        call MPI_Send_init(out(6:1:-2, 2:4, 1:4:3), 1, pairs, next, 0, MPI_COMM_WORLD, requests(1))
        out = out + 1
        call MPI_Start(requests(1))
        call MPI_Recv(in, 8, MPI_INTEGER, previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
        call MPI_Wait(requests(1), MPI_STATUS_IGNORE)
        call check(all(in(1:8) == flat([1, 2, 6, 7, 11, 12, 16, 17]) + 1), "a datatype on a section")

        particles = particle(1, rank)
        numbers => particles%number
        call MPI_Sendrecv_replace(numbers, 3, MPI_INTEGER, next, 0, previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
        call check(all(particles%number == previous) .and. all(particles%mass == 1), "a component")
        particles = particle(rank, 0)
        call MPI_Isendrecv_replace(particles(1:3:2), 32, MPI_BYTE, next, 0, previous, 0, MPI_COMM_WORLD, requests(1))
        call MPI_Wait(requests(1), MPI_STATUS_IGNORE)
        call check(all(particles%mass == [previous, rank, previous]), "a section of a derived type")

        call MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN)
        call MPI_Send(in(1:9:2), 6, MPI_INTEGER, 0, 0, MPI_COMM_SELF, error)
        call check(error == MPI_ERR_COUNT, "beyond a section")
    end subroutine

    subroutine collectives()
        integer, asynchronous :: table(3, 2 * ranks)
        type(MPI_Request) :: request

        table = rank
        call MPI_Iallgather(table(1, 1:2), 2, MPI_INTEGER, table(3, :), 2, MPI_INTEGER, MPI_COMM_WORLD, request)
        call MPI_Wait(request, MPI_STATUS_IGNORE)
        call check(all(table(3, :) == [((i - 1) / 2, i = 1, 2 * ranks)]) .and. all(table(2, :) == rank), "gather")
        call MPI_Allreduce_init(MPI_IN_PLACE, table(2, :), 2 * ranks, MPI_INTEGER, MPI_MAX, MPI_COMM_WORLD, &
                                MPI_INFO_NULL, request)
        call MPI_Start(request)
        call MPI_Wait(request, MPI_STATUS_IGNORE)
        call MPI_Request_free(request)
        call check(all(table(2, :) == ranks - 1) .and. all(table(1, :) == rank), "reduce")
        call MPI_Reduce_local(table(1, :), table(2, :), 2, MPI_INTEGER, MPI_SUM)
        call check(all(table(2, 1:2) == ranks - 1 + rank), "local")
    end subroutine

    subroutine windows_and_files()
        integer, asynchronous :: exposed(4), got(8)
        integer :: back(2, 4)
        type(MPI_Win) :: win
        type(MPI_File) :: file

        exposed = [(10 * rank + i, i = 1, 4)]
        got = 0
        call MPI_Win_create(exposed, 16_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, MPI_COMM_WORLD, win)
        call MPI_Win_fence(0, win)
        call MPI_Get(got(8:1:-2), 4, MPI_INTEGER, next, 0_MPI_ADDRESS_KIND, 4, MPI_INTEGER, win)
        call MPI_Win_fence(0, win)
        call MPI_Win_free(win)
        call check(all(got(8:1:-2) == [(10 * next + i, i = 1, 4)]) .and. all(got(1:7:2) == 0), "get")

        back = 0
        call MPI_File_open(MPI_COMM_WORLD, "sections", MPI_MODE_CREATE + MPI_MODE_RDWR, MPI_INFO_NULL, file)
        call MPI_File_write_at(file, 16_MPI_OFFSET_KIND * rank, got(2:8:2), 4, MPI_INTEGER, MPI_STATUS_IGNORE)
        call MPI_File_read_at(file, 16_MPI_OFFSET_KIND * rank, back(2, :), 4, MPI_INTEGER, MPI_STATUS_IGNORE)
        call MPI_File_close(file)
        call check(all(back(2, :) == got(2:8:2)) .and. all(back(1, :) == 0), "file")
    end subroutine

    subroutine large_counts()
        integer(MPI_COUNT_KIND) :: bytes, numbers(4)
        integer :: combiner, total
        type(MPI_Datatype) :: huge_type
        type(MPI_Op) :: op
        type(c_ptr) :: address
        procedure(MPI_User_function_c) :: add_large
        integer, target :: room(200)

        call MPI_Type_contiguous(3000000000_MPI_COUNT_KIND, MPI_INTEGER, huge_type)
        call MPI_Type_size(huge_type, bytes)
        call MPI_Type_get_envelope(huge_type, numbers(1), numbers(2), numbers(3), numbers(4), combiner)
        call check(bytes == 12000000000_8 .and. all(numbers == [0, 0, 1, 1]), "a large datatype")
        call MPI_Op_create_c(add_large, .true., op)
        call MPI_Allreduce(1, total, 1_MPI_COUNT_KIND, MPI_INTEGER, op, MPI_COMM_WORLD)
        call check(total == ranks, "a large operation")
        call MPI_Comm_attach_buffer(MPI_COMM_SELF, room, 800_MPI_COUNT_KIND)
        call MPI_Comm_detach_buffer(MPI_COMM_SELF, address, bytes)
        call check(c_associated(address, c_loc(room)) .and. bytes == 800, "a buffer")
        call MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0)
        call MPI_Bsend(room, 200, MPI_INTEGER, 0, 0, MPI_COMM_SELF)
        call MPI_Recv(room, 200, MPI_INTEGER, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE)
    end subroutine

    subroutine sessions()
        type(MPI_Session) :: session
        type(MPI_Info) :: info
        character(20) :: name
        integer :: length
        logical :: found
        logical, external :: passes_partitions

        call MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, session)
        length = len(name)
        call MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 0, length, name)
        call check(name == "mpi://WORLD" .and. length == 11, "a process set")
        call MPI_Session_finalize(session)
        call check(session == MPI_SESSION_NULL, "a session")
        call MPI_Info_create_env(info)
        call MPI_Info_get_valuelen(info, "maxprocs", length, found)
        call check(found, "the environment")
        call check(passes_partitions(), "partitions, with the module mpi")
    end subroutine
end program

subroutine add_large(from, to, length, datatype)
    use mpi_f08
    use, intrinsic :: iso_c_binding
    type(c_ptr), value :: from, to
    integer(MPI_COUNT_KIND) :: length
    type(MPI_Datatype) :: datatype
    integer, pointer :: left(:), right(:)
    call c_f_pointer(from, left, [length])
    call c_f_pointer(to, right, [length])
    if (datatype == MPI_INTEGER) right = left + right
end subroutine

logical function passes_partitions()
    use mpi
    integer, volatile :: out(4), in(4)
    integer :: requests(2), index, error
    logical :: flag
    out = [1, 2, 3, 4]
    call MPI_Psend_init(out, 2, 2_MPI_COUNT_KIND, MPI_INTEGER, 0, 0, MPI_COMM_SELF, MPI_INFO_NULL, requests(1), error)
    call MPI_Precv_init(in, 1, 4_MPI_COUNT_KIND, MPI_INTEGER, 0, 0, MPI_COMM_SELF, MPI_INFO_NULL, requests(2), error)
    call MPI_Startall(2, requests, error)
    call MPI_Pready_range(0, 1, requests(1), error)
    call MPI_Request_get_status_any(1, requests, index, flag, MPI_STATUS_IGNORE, error)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
    passes_partitions = all(in == out) .and. flag .and. index == 1
end function
