// The functions that GCC and the standard headers expect of a program that has no C library. The
// loops move eight words in each iteration, which is close to `rep movs` on hardware, and several
// times faster under emulation.
#include <cstddef>
#include <cstdint>

namespace {

using Word [[gnu::may_alias, gnu::aligned(1)]] = uint64_t;
constexpr size_t stride = 8 * sizeof(Word);

void copy_upward(char* to, const char* from, size_t size) {
    for (; size >= stride; size -= stride, to += stride, from += stride) {
#pragma GCC unroll 8
        for (size_t i = 0; i < stride; i += sizeof(Word)) {
            *reinterpret_cast<Word*>(to + i) = *reinterpret_cast<const Word*>(from + i);
        }
    }
    for (size_t i = 0; i < size; i++) {
        to[i] = from[i];
    }
}

} // namespace

extern "C" {

void* memcpy(void* to, const void* from, size_t size) {
    copy_upward(static_cast<char*>(to), static_cast<const char*>(from), size);
    return to;
}

void* memmove(void* to, const void* from, size_t size) {
    if (to <= from) {
        return memcpy(to, from, size);
    }
    while (size-- > 0) {
        static_cast<char*>(to)[size] = static_cast<const char*>(from)[size];
    }
    return to;
}

void* memset(void* to, int value, size_t size) {
    auto* at = static_cast<char*>(to);
    const uint64_t pattern = static_cast<uint8_t>(value) * 0x0101010101010101U;
    for (; size >= stride; size -= stride, at += stride) {
#pragma GCC unroll 8
        for (size_t i = 0; i < stride; i += sizeof(Word)) {
            *reinterpret_cast<Word*>(at + i) = pattern;
        }
    }
    for (size_t i = 0; i < size; i++) {
        at[i] = static_cast<char>(value);
    }
    return to;
}

int memcmp(const void* left, const void* right, size_t size) {
    for (size_t i = 0; i < size; i++) {
        int difference =
            static_cast<const uint8_t*>(left)[i] - static_cast<const uint8_t*>(right)[i];
        if (difference != 0) {
            return difference;
        }
    }
    return 0;
}

void* memchr(const void* bytes, int value, size_t size) {
    for (const auto* at = static_cast<const char*>(bytes); size > 0; size--, at++) {
        if (*at == static_cast<char>(value)) {
            return const_cast<char*>(at);
        }
    }
    return nullptr;
}

size_t strlen(const char* text) {
    size_t size = 0;
    while (text[size] != '\0') {
        size++;
    }
    return size;
}

[[noreturn]] void abort() {
    __builtin_trap();
}

} // extern "C"

// std::string_view calls one of these on a bad index, depending on the version of libstdc++.
namespace std { // NOLINT(cert-dcl58-cpp)
void terminate() noexcept {
    __builtin_trap();
}

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
[[noreturn]] void __throw_out_of_range_fmt(const char* /*format*/, ...) {
    __builtin_trap();
}
} // namespace std
