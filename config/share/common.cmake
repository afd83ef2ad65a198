# FindMPI asks our wrappers for their flags, but drops -static.
get_filename_component(barempi_commands "${CMAKE_CURRENT_LIST_DIR}/../../bin" ABSOLUTE)
set(MPI_C_COMPILER "${barempi_commands}/mpicc" CACHE FILEPATH "")
set(MPI_CXX_COMPILER "${barempi_commands}/mpicxx" CACHE FILEPATH "")
set(MPI_Fortran_COMPILER "${barempi_commands}/mpifort" CACHE FILEPATH "")
set(MPIEXEC_EXECUTABLE "${barempi_commands}/mpiexec" CACHE FILEPATH "")
set(CMAKE_EXE_LINKER_FLAGS_INIT "-static")
set(BUILD_SHARED_LIBS OFF CACHE BOOL "")
set(BLA_STATIC ON)
set(CMAKE_USER_MAKE_RULES_OVERRIDE "${CMAKE_CURRENT_LIST_DIR}/static.cmake")
# Or CMake ends a link line with -Bdynamic, which undoes -static for the compiler's own libraries.
set(CMAKE_LINK_SEARCH_START_STATIC ON)
set(CMAKE_LINK_SEARCH_END_STATIC ON)
