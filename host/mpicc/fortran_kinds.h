// gfortran has flags that change the size of a type, such as -fdefault-integer-8. The library does
// not change with them, so its calls would read and write the wrong bytes.
#pragma once

#include "host/common/problem.h"

namespace barempi::host {

/// Takes the compiler's arguments. Throws a Problem if one of the sources uses what a flag breaks.
/// Otherwise returns a warning for each such flag, since a source may include more.
Words check_fortran_kinds(const Words& arguments);

} // namespace barempi::host
