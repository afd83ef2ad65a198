# cmake --toolchain PREFIX/share/barempi/arm64.cmake: builds static programs for every Arm node.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_Fortran_COMPILER aarch64-linux-gnu-gfortran)
set(barempi_board arm64)
include("${CMAKE_CURRENT_LIST_DIR}/common.cmake")
