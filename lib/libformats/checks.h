// How mpirun --check reaches the ranks.
#pragma once

namespace barempi::formats {

constexpr const char* check_variable = "BAREMPI_CHECK";

} // namespace barempi::formats
