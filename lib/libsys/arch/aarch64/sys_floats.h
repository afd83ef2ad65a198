// The IEEE formats of Fortran's REAL*2 and REAL*16, as GCC names them on AArch64.
#pragma once

namespace barempi::sys::arch {

using Float16 = __fp16;
using Float128 = long double;

} // namespace barempi::sys::arch
