// The IEEE formats of Fortran's REAL*2 and REAL*16, as GCC names them on x86-64.
#pragma once

namespace barempi::sys::arch {

using Float16 = _Float16;
using Float128 = __float128;

} // namespace barempi::sys::arch
