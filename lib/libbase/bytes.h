// Byte spans, alignment and sizes: the vocabulary of every other library. Freestanding.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

namespace barempi {

static_assert(std::endian::native == std::endian::little, "all formats are little-endian");

using Bytes = std::span<const std::byte>;
using MutableBytes = std::span<std::byte>;

constexpr uint64_t kib = 1024;
constexpr uint64_t mib = 1024 * kib;
constexpr uint64_t gib = 1024 * mib;
constexpr size_t cache_line = 64;

/// `alignment` is a power of two.
constexpr uint64_t align_down(uint64_t value, uint64_t alignment) {
    return value & ~(alignment - 1);
}

constexpr uint64_t align_up(uint64_t value, uint64_t alignment) {
    return align_down(value + alignment - 1, alignment);
}

/// Whether [offset, offset + size) lies in [0, limit), without overflow.
constexpr bool fits(uint64_t offset, uint64_t size, uint64_t limit) {
    return offset <= limit && size <= limit - offset;
}

template <typename T>
concept Plain = std::is_trivially_copyable_v<T>;

template <Plain T> Bytes bytes_of(const T& value) {
    return std::as_bytes(std::span(&value, 1));
}

template <Plain T> MutableBytes mutable_bytes_of(T& value) {
    return std::as_writable_bytes(std::span(&value, 1));
}

inline Bytes text_bytes(std::string_view text) {
    return std::as_bytes(std::span(text));
}

inline std::string_view as_text(Bytes bytes) {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// The text in a fixed field, which ends at its first NUL or at its end.
inline std::string_view field_text(std::span<const char> field) {
    std::string_view text(field.data(), field.size());
    return text.substr(0, text.find('\0'));
}

/// Copies `from` to the start of `to`, which has room, and returns the rest of `to`.
inline MutableBytes put(MutableBytes to, Bytes from) {
    if (!from.empty()) {
        __builtin_memcpy(to.data(), from.data(), from.size());
    }
    return to.subspan(from.size());
}

/// Copies a T out of untrusted bytes, if there are enough. Since it is a copy, whoever owns the
/// bytes cannot change it after it has been checked.
template <Plain T> std::optional<T> load(Bytes bytes, uint64_t offset = 0) {
    if (!fits(offset, sizeof(T), bytes.size())) {
        return std::nullopt;
    }
    T value;
    __builtin_memcpy(static_cast<void*>(&value), bytes.data() + offset, sizeof(T));
    return value;
}

/// Like `load`, and moves `bytes` past the value.
template <Plain T> std::optional<T> take(Bytes& bytes) {
    auto value = load<T>(bytes);
    if (value) {
        bytes = bytes.subspan(sizeof(T));
    }
    return value;
}

template <typename T = std::byte> T* pointer_to(uint64_t address) {
    return reinterpret_cast<T*>(address);
}

inline uint64_t address_of(const volatile void* pointer) {
    return reinterpret_cast<uint64_t>(pointer);
}

} // namespace barempi
