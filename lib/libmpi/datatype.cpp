#include "libmpi/datatype.h"

#include "libmpi/operations.h"
#include "sys_floats.h"

namespace barempi::mpi {
namespace {

using namespace operations;
using sys::arch::Float128;
using sys::arch::Float16;

template <typename T> constexpr uint8_t size_of = sizeof(T);
template <typename Value, typename Index>
constexpr uint8_t size_of<Located<Value, Index>> = sizeof(Value) + sizeof(Index);

std::array<Datatype, 256> make_table() {
    std::array<Datatype, 256> table{};
#define DATATYPE(handle, kind, ...)                                                                \
    table[address_of(handle) - first_datatype] = {sizeof(__VA_ARGS__), size_of<__VA_ARGS__>,       \
                                                  kind<__VA_ARGS__>, #handle}
    DATATYPE(MPI_AINT, integer, MPI_Aint);
    DATATYPE(MPI_COUNT, integer, MPI_Count);
    DATATYPE(MPI_OFFSET, integer, MPI_Offset);
    DATATYPE(MPI_PACKED, opaque, uint8_t);
    DATATYPE(MPI_BYTE, bitwise, uint8_t);
    DATATYPE(MPI_WCHAR, opaque, wchar_t);
    DATATYPE(MPI_CHAR, c_integer, char); // Beyond the standard, as in Open MPI and MPICH.
    DATATYPE(MPI_SIGNED_CHAR, c_integer, signed char);
    DATATYPE(MPI_UNSIGNED_CHAR, c_integer, unsigned char);
    DATATYPE(MPI_SHORT, c_integer, short);
    DATATYPE(MPI_UNSIGNED_SHORT, c_integer, unsigned short);
    DATATYPE(MPI_INT, c_integer, int);
    DATATYPE(MPI_UNSIGNED, c_integer, unsigned);
    DATATYPE(MPI_LONG, c_integer, long);
    DATATYPE(MPI_UNSIGNED_LONG, c_integer, unsigned long);
    DATATYPE(MPI_LONG_LONG, c_integer, int64_t);
    DATATYPE(MPI_UNSIGNED_LONG_LONG, c_integer, uint64_t);
    DATATYPE(MPI_INT8_T, c_integer, int8_t);
    DATATYPE(MPI_UINT8_T, c_integer, uint8_t);
    DATATYPE(MPI_INT16_T, c_integer, int16_t);
    DATATYPE(MPI_UINT16_T, c_integer, uint16_t);
    DATATYPE(MPI_INT32_T, c_integer, int32_t);
    DATATYPE(MPI_UINT32_T, c_integer, uint32_t);
    DATATYPE(MPI_INT64_T, c_integer, int64_t);
    DATATYPE(MPI_UINT64_T, c_integer, uint64_t);
    DATATYPE(MPI_C_BOOL, logical, uint8_t);
    DATATYPE(MPI_CXX_BOOL, logical, uint8_t);
    DATATYPE(MPI_FLOAT, real, float);
    DATATYPE(MPI_DOUBLE, real, double);
    DATATYPE(MPI_LONG_DOUBLE, real, long double);
    DATATYPE(MPI_C_FLOAT_COMPLEX, arithmetic, Complex<float>);
    DATATYPE(MPI_CXX_FLOAT_COMPLEX, arithmetic, Complex<float>);
    DATATYPE(MPI_C_DOUBLE_COMPLEX, arithmetic, Complex<double>);
    DATATYPE(MPI_CXX_DOUBLE_COMPLEX, arithmetic, Complex<double>);
    DATATYPE(MPI_C_LONG_DOUBLE_COMPLEX, arithmetic, Complex<long double>);
    DATATYPE(MPI_CXX_LONG_DOUBLE_COMPLEX, arithmetic, Complex<long double>);

    DATATYPE(MPI_FLOAT_INT, located, Located<float, int>);
    DATATYPE(MPI_DOUBLE_INT, located, Located<double, int>);
    DATATYPE(MPI_LONG_INT, located, Located<long, int>);
    DATATYPE(MPI_2INT, located, Located<int, int>);
    DATATYPE(MPI_SHORT_INT, located, Located<short, int>);
    DATATYPE(MPI_LONG_DOUBLE_INT, located, Located<long double, int>);
    DATATYPE(MPI_2REAL, located, Located<float, float>);
    DATATYPE(MPI_2DOUBLE_PRECISION, located, Located<double, double>);
    DATATYPE(MPI_2INTEGER, located, Located<int, int>);

    DATATYPE(MPI_CHARACTER, opaque, char);
    DATATYPE(MPI_LOGICAL, logical, int32_t);
    DATATYPE(MPI_LOGICAL1, logical, int8_t);
    DATATYPE(MPI_LOGICAL2, logical, int16_t);
    DATATYPE(MPI_LOGICAL4, logical, int32_t);
    DATATYPE(MPI_LOGICAL8, logical, int64_t);
    DATATYPE(MPI_LOGICAL16, logical, __int128_t);
    DATATYPE(MPI_INTEGER, integer, int32_t);
    DATATYPE(MPI_INTEGER1, integer, int8_t);
    DATATYPE(MPI_INTEGER2, integer, int16_t);
    DATATYPE(MPI_INTEGER4, integer, int32_t);
    DATATYPE(MPI_INTEGER8, integer, int64_t);
    DATATYPE(MPI_INTEGER16, integer, __int128_t);
    DATATYPE(MPI_REAL, real, float);
    DATATYPE(MPI_DOUBLE_PRECISION, real, double);
    DATATYPE(MPI_REAL2, real, Float16);
    DATATYPE(MPI_REAL4, real, float);
    DATATYPE(MPI_REAL8, real, double);
    DATATYPE(MPI_REAL16, real, Float128);
    DATATYPE(MPI_COMPLEX, arithmetic, Complex<float>);
    DATATYPE(MPI_DOUBLE_COMPLEX, arithmetic, Complex<double>);
    DATATYPE(MPI_COMPLEX4, arithmetic, Complex<Float16>);
    DATATYPE(MPI_COMPLEX8, arithmetic, Complex<float>);
    DATATYPE(MPI_COMPLEX16, arithmetic, Complex<double>);
    DATATYPE(MPI_COMPLEX32, arithmetic, Complex<Float128>);
#undef DATATYPE
    return table;
}

} // namespace

// Before a program's own constructors, which may use MPI.
[[gnu::init_priority(101)]] const std::array<Datatype, 256> predefined_datatypes = make_table();

Kernel kernel_of(MPI_Op operation, const Datatype& datatype) {
    if (const Kernel kernel = datatype.kernel_for(address_of(operation))) {
        return kernel;
    }
    fail(MPI_ERR_OP, "the operation is not a reduction that is defined on %s", datatype.name);
}

} // namespace barempi::mpi
