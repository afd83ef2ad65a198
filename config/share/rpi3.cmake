# Every Arm node runs the same programs.
include("${CMAKE_CURRENT_LIST_DIR}/arm64.cmake")
