C     The header in fixed form, with a file and MPI-1's names.
      SUBROUTINE OLD_STYLE(RANK)
      IMPLICIT NONE
      INCLUDE 'mpif.h'
      INTEGER RANK, ERROR, EXTENT
      DOUBLE PRECISION X
      CALL MPI_TYPE_EXTENT(MPI_DOUBLE_COMPLEX, EXTENT, ERROR)
      IF (RANK .EQ. 0) THEN
         OPEN (10, FILE='input')
         READ (10, *) X
      END IF
      CALL MPI_BCAST(X, 1, MPI_DOUBLE_PRECISION, 0, MPI_COMM_WORLD,
     &               ERROR)
      IF (RANK .EQ. 1) WRITE (*, '(F4.1, I3)') X, EXTENT
      END
