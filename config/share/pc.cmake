# cmake --toolchain PREFIX/share/barempi/pc.cmake: builds static programs for an x86-64 node.
set(barempi_board pc)
include("${CMAKE_CURRENT_LIST_DIR}/common.cmake")
