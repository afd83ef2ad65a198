// The loops of the predefined operations, and which apply to which kind of type (MPI 3.1, 5.9.2).
#pragma once

#include "libmpi/datatype/datatype.h"

namespace barempi::mpi::kernels {

template <typename T> struct Complex {
    T real, imaginary;

    Complex operator+(Complex other) const {
        return {T(real + other.real), T(imaginary + other.imaginary)};
    }
    Complex operator*(Complex other) const {
        return {T(real * other.real - imaginary * other.imaginary),
                T(real * other.imaginary + imaginary * other.real)};
    }
};

/// As it travels: without the padding that it has in memory.
template <typename Value, typename Index> struct [[gnu::packed]] Located {
    Value value;
    Index index;
};

template <typename T, auto Combine>
[[gnu::always_inline]] inline void apply_once(const std::byte* left, const std::byte* right,
                                              std::byte* out) {
    T a;
    T b;
    __builtin_memcpy(&a, left, sizeof a);
    __builtin_memcpy(&b, right, sizeof b);
    const T result = Combine(a, b);
    __builtin_memcpy(out, &result, sizeof result);
}

/// The common types go in blocks, which the compiler turns into vector instructions.
template <typename T, auto Combine>
void apply(const std::byte* left, const std::byte* right, std::byte* out, size_t size) {
    constexpr size_t block = 64;
    size_t at = 0;
    if constexpr (std::is_arithmetic_v<T> && sizeof(T) <= 8) {
        for (; size - at >= block; at += block) {
#pragma GCC ivdep // `out` may be an operand, but overlaps none in any other way.
#pragma GCC unroll 4
            for (size_t offset = 0; offset < block; offset += sizeof(T)) {
                apply_once<T, Combine>(left + at + offset, right + at + offset, out + at + offset);
            }
        }
    }
    for (; at < size; at += sizeof(T)) {
        apply_once<T, Combine>(left + at, right + at, out + at);
    }
}

// The library is built with -fwrapv, so integers wrap as they do in other MPIs.
template <typename T> Kernel arithmetic(MPI_Op op) {
    return op == MPI_SUM    ? apply<T, [](T a, T b) { return T(a + b); }>
           : op == MPI_PROD ? apply<T, [](T a, T b) { return T(a * b); }>
                            : nullptr;
}

template <typename T> Kernel real(MPI_Op op) {
    return op == MPI_MIN   ? apply<T, [](T a, T b) { return b < a ? b : a; }>
           : op == MPI_MAX ? apply<T, [](T a, T b) { return a < b ? b : a; }>
                           : arithmetic<T>(op);
}

template <typename T> Kernel logical(MPI_Op op) {
    return op == MPI_LAND   ? apply<T, [](T a, T b) { return T(a != 0 && b != 0); }>
           : op == MPI_LOR  ? apply<T, [](T a, T b) { return T(a != 0 || b != 0); }>
           : op == MPI_LXOR ? apply<T, [](T a, T b) { return T((a != 0) != (b != 0)); }>
                            : nullptr;
}

template <typename T> Kernel bitwise(MPI_Op op) {
    return op == MPI_BAND   ? apply<T, [](T a, T b) { return T(a & b); }>
           : op == MPI_BOR  ? apply<T, [](T a, T b) { return T(a | b); }>
           : op == MPI_BXOR ? apply<T, [](T a, T b) { return T(a ^ b); }>
                            : nullptr;
}

/// Fortran's integers, and MPI_AINT and its kin.
template <typename T> Kernel integer(MPI_Op op) {
    const Kernel kernel = bitwise<T>(op);
    return kernel ? kernel : real<T>(op);
}

template <typename T> Kernel c_integer(MPI_Op op) {
    const Kernel kernel = logical<T>(op);
    return kernel ? kernel : integer<T>(op);
}

/// Of equal values, the lower index wins.
template <typename T> Kernel located(MPI_Op op) {
    constexpr auto lowest = [](T a, T b) {
        return b.value < a.value || (b.value == a.value && b.index < a.index) ? b : a;
    };
    constexpr auto highest = [](T a, T b) {
        return b.value > a.value || (b.value == a.value && b.index < a.index) ? b : a;
    };
    return op == MPI_MINLOC ? apply<T, lowest> : op == MPI_MAXLOC ? apply<T, highest> : nullptr;
}

template <typename T> Kernel opaque(MPI_Op /*op*/) {
    return nullptr;
}

} // namespace barempi::mpi::kernels
