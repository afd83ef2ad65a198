! Pi as the integral of 4 / (1 + x^2) from 0 to 1, by the midpoint rule. The ranks take the strips
! in turn.
program pi
   use mpi_f08
   implicit none
   integer, parameter :: strips = 1000000
   integer :: rank, ranks, strip
   double precision :: x, part, total

   call MPI_Init()
   call MPI_Comm_rank(MPI_COMM_WORLD, rank)
   call MPI_Comm_size(MPI_COMM_WORLD, ranks)

   part = 0
   do strip = rank, strips - 1, ranks
      x = (strip + 0.5d0)/strips
      part = part + 4/(1 + x*x)
   end do
   call MPI_Reduce(part, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, 0, MPI_COMM_WORLD)
   if (rank == 0) print '(a, f12.10)', 'Pi is about ', total/strips

   call MPI_Finalize()
end program
