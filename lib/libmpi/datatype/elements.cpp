#include "libmpi/datatype/elements.h"

#include "libmpi/datatype/kernels.h"
#include "sys_floats.h"

namespace barempi::mpi {
namespace {

using namespace kernels;
using sys::arch::Float128;
using sys::arch::Float16;

template <typename T> struct Parts {
    using Type = T;
};

template <typename T> struct Parts<Complex<T>> {
    using Type = T;
};

template <typename T>
Element basic(MPI_Datatype handle, const char* name, Kernel (*kernel_for)(MPI_Op)) {
    using Part = typename Parts<T>::Type;
    const ExternalForm form{sizeof(Part), sizeof(T) == sizeof(Part) ? 1 : 2,
                            std::is_same_v<Part, long double> ? ExternalForm::Kind::long_double
                                                              : ExternalForm::Kind::plain};
    return {handle, name, kernel_for, sizeof(T), alignof(T), form};
}

template <typename Value, typename Index>
Element pair(MPI_Datatype handle, const char* name, MPI_Datatype value, MPI_Datatype index) {
    return {.handle = handle,
            .name = name,
            .kernel_for = located<Located<Value, Index>>,
            .size = sizeof(Located<Value, Index>),
            .value = value,
            .index = index,
            .index_offset = align_up(sizeof(Value), alignof(Index))};
}

} // namespace

#define BASIC(handle, kind, ...) basic<__VA_ARGS__>(handle, #handle, kind<__VA_ARGS__>)
#define PAIR(handle, value, index, ...) pair<__VA_ARGS__>(handle, #handle, value, index)

std::span<const Element> all_elements() {
    static const auto all = std::to_array<Element>({
        // The logical operations on these three are beyond the standard, as in MPICH.
        BASIC(MPI_AINT, c_integer, MPI_Aint),
        BASIC(MPI_COUNT, c_integer, MPI_Count),
        BASIC(MPI_OFFSET, c_integer, MPI_Offset),
        BASIC(MPI_PACKED, opaque, uint8_t),
        BASIC(MPI_BYTE, bitwise, uint8_t),
        BASIC(MPI_WCHAR, opaque, wchar_t),
        BASIC(MPI_CHAR, c_integer, char), // Beyond the standard, as in Open MPI and MPICH.
        BASIC(MPI_SIGNED_CHAR, c_integer, signed char),
        BASIC(MPI_UNSIGNED_CHAR, c_integer, unsigned char),
        BASIC(MPI_SHORT, c_integer, short),
        BASIC(MPI_UNSIGNED_SHORT, c_integer, unsigned short),
        BASIC(MPI_INT, c_integer, int),
        BASIC(MPI_UNSIGNED, c_integer, unsigned),
        BASIC(MPI_LONG, c_integer, long),
        BASIC(MPI_UNSIGNED_LONG, c_integer, unsigned long),
        basic<int64_t>(MPI_LONG_LONG, "MPI_LONG_LONG_INT", c_integer<int64_t>),
        BASIC(MPI_UNSIGNED_LONG_LONG, c_integer, uint64_t),
        BASIC(MPI_INT8_T, c_integer, int8_t),
        BASIC(MPI_UINT8_T, c_integer, uint8_t),
        BASIC(MPI_INT16_T, c_integer, int16_t),
        BASIC(MPI_UINT16_T, c_integer, uint16_t),
        BASIC(MPI_INT32_T, c_integer, int32_t),
        BASIC(MPI_UINT32_T, c_integer, uint32_t),
        BASIC(MPI_INT64_T, c_integer, int64_t),
        BASIC(MPI_UINT64_T, c_integer, uint64_t),
        BASIC(MPI_C_BOOL, logical, uint8_t),
        BASIC(MPI_CXX_BOOL, logical, uint8_t),
        // Only MPICH's ABI has a name for this one, which mpi4py uses for numpy's float16.
        basic<Float16>(reinterpret_cast<MPI_Datatype>(767), "MPIX_C_FLOAT16", real<Float16>),
        BASIC(MPI_FLOAT, real, float),
        BASIC(MPI_DOUBLE, real, double),
        BASIC(MPI_LONG_DOUBLE, real, long double),
        BASIC(MPI_C_COMPLEX, arithmetic, Complex<float>),
        BASIC(MPI_CXX_FLOAT_COMPLEX, arithmetic, Complex<float>),
        BASIC(MPI_C_DOUBLE_COMPLEX, arithmetic, Complex<double>),
        BASIC(MPI_CXX_DOUBLE_COMPLEX, arithmetic, Complex<double>),
        BASIC(MPI_C_LONG_DOUBLE_COMPLEX, arithmetic, Complex<long double>),
        BASIC(MPI_CXX_LONG_DOUBLE_COMPLEX, arithmetic, Complex<long double>),
        BASIC(MPI_CHARACTER, opaque, char),
        BASIC(MPI_LOGICAL, logical, int32_t),
        BASIC(MPI_LOGICAL1, logical, int8_t),
        BASIC(MPI_LOGICAL2, logical, int16_t),
        BASIC(MPI_LOGICAL4, logical, int32_t),
        BASIC(MPI_LOGICAL8, logical, int64_t),
        BASIC(MPI_LOGICAL16, logical, __int128_t),
        BASIC(MPI_INTEGER, integer, int32_t),
        BASIC(MPI_INTEGER1, integer, int8_t),
        BASIC(MPI_INTEGER2, integer, int16_t),
        BASIC(MPI_INTEGER4, integer, int32_t),
        BASIC(MPI_INTEGER8, integer, int64_t),
        BASIC(MPI_INTEGER16, integer, __int128_t),
        BASIC(MPI_REAL, real, float),
        BASIC(MPI_DOUBLE_PRECISION, real, double),
        BASIC(MPI_REAL2, real, Float16),
        BASIC(MPI_REAL4, real, float),
        BASIC(MPI_REAL8, real, double),
        BASIC(MPI_REAL16, real, Float128),
        BASIC(MPI_COMPLEX, arithmetic, Complex<float>),
        BASIC(MPI_DOUBLE_COMPLEX, arithmetic, Complex<double>),
        BASIC(MPI_COMPLEX4, arithmetic, Complex<Float16>),
        BASIC(MPI_COMPLEX8, arithmetic, Complex<float>),
        BASIC(MPI_COMPLEX16, arithmetic, Complex<double>),
        BASIC(MPI_COMPLEX32, arithmetic, Complex<Float128>),
        PAIR(MPI_FLOAT_INT, MPI_FLOAT, MPI_INT, float, int),
        PAIR(MPI_DOUBLE_INT, MPI_DOUBLE, MPI_INT, double, int),
        PAIR(MPI_LONG_INT, MPI_LONG, MPI_INT, long, int),
        PAIR(MPI_2INT, MPI_INT, MPI_INT, int, int),
        PAIR(MPI_SHORT_INT, MPI_SHORT, MPI_INT, short, int),
        PAIR(MPI_LONG_DOUBLE_INT, MPI_LONG_DOUBLE, MPI_INT, long double, int),
        PAIR(MPI_2REAL, MPI_REAL, MPI_REAL, float, float),
        PAIR(MPI_2DOUBLE_PRECISION, MPI_DOUBLE_PRECISION, MPI_DOUBLE_PRECISION, double, double),
        PAIR(MPI_2INTEGER, MPI_INTEGER, MPI_INTEGER, int, int),
    });
    return all;
}

} // namespace barempi::mpi
