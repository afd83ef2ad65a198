// The loops of the predefined operations, and which apply to which kind of type (MPI 3.1, 5.9.2).
#pragma once

#include "libmpi/datatype.h"

namespace barempi::mpi::operations {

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

template <typename Value, typename Index> struct Located {
    Value value;
    Index index;
};

template <typename T, auto Combine>
void apply(const std::byte* left, const std::byte* right, std::byte* out, size_t size) {
    for (size_t at = 0; at < size; at += sizeof(T)) {
        T a;
        T b;
        __builtin_memcpy(&a, left + at, sizeof a);
        __builtin_memcpy(&b, right + at, sizeof b);
        const T result = Combine(a, b);
        __builtin_memcpy(out + at, &result, sizeof result);
    }
}

inline bool is(uintptr_t operation, MPI_Op handle) {
    return operation == address_of(handle);
}

// The library is built with -fwrapv, so integers wrap as they do in other MPIs.
template <typename T> Kernel arithmetic(uintptr_t op) {
    return is(op, MPI_SUM)    ? apply<T, [](T a, T b) { return T(a + b); }>
           : is(op, MPI_PROD) ? apply<T, [](T a, T b) { return T(a * b); }>
                              : nullptr;
}

template <typename T> Kernel real(uintptr_t op) {
    return is(op, MPI_MIN)   ? apply<T, [](T a, T b) { return b < a ? b : a; }>
           : is(op, MPI_MAX) ? apply<T, [](T a, T b) { return a < b ? b : a; }>
                             : arithmetic<T>(op);
}

template <typename T> Kernel logical(uintptr_t op) {
    return is(op, MPI_LAND)   ? apply<T, [](T a, T b) { return T(a != 0 && b != 0); }>
           : is(op, MPI_LOR)  ? apply<T, [](T a, T b) { return T(a != 0 || b != 0); }>
           : is(op, MPI_LXOR) ? apply<T, [](T a, T b) { return T((a != 0) != (b != 0)); }>
                              : nullptr;
}

template <typename T> Kernel bitwise(uintptr_t op) {
    return is(op, MPI_BAND)   ? apply<T, [](T a, T b) { return T(a & b); }>
           : is(op, MPI_BOR)  ? apply<T, [](T a, T b) { return T(a | b); }>
           : is(op, MPI_BXOR) ? apply<T, [](T a, T b) { return T(a ^ b); }>
                              : nullptr;
}

/// Fortran's integers, and MPI_AINT and its kin.
template <typename T> Kernel integer(uintptr_t op) {
    const Kernel kernel = bitwise<T>(op);
    return kernel ? kernel : real<T>(op);
}

template <typename T> Kernel c_integer(uintptr_t op) {
    const Kernel kernel = logical<T>(op);
    return kernel ? kernel : integer<T>(op);
}

/// Of equal values, the lower index wins.
template <typename T> Kernel located(uintptr_t op) {
    constexpr auto lowest = [](T a, T b) {
        return b.value < a.value || (b.value == a.value && b.index < a.index) ? b : a;
    };
    constexpr auto highest = [](T a, T b) {
        return b.value > a.value || (b.value == a.value && b.index < a.index) ? b : a;
    };
    return is(op, MPI_MINLOC) ? apply<T, lowest> : is(op, MPI_MAXLOC) ? apply<T, highest> : nullptr;
}

template <typename T> Kernel opaque(uintptr_t /*op*/) {
    return nullptr;
}

} // namespace barempi::mpi::operations
