// The secret that a user shares with their nodes.
#pragma once

#include "libbase/bytes.h"

#include <array>
#include <string>

namespace barempi::wire {

/// Makes libsodium keep to its portable routines, and not pick those for the processor's vector
/// unit. Call it before all else here.
void use_portable_cryptography();

void fill_random(MutableBytes out);

template <Plain T> T random_value() {
    T value{};
    fill_random(mutable_bytes_of(value));
    return value;
}

struct Key {
    std::array<unsigned char, 32> bytes;

    /// The stored form: 64 hexadecimal digits and a newline.
    std::string to_text() const;
    /// Takes the digits in either case, with any white space around them.
    static std::optional<Key> from_text(std::string_view text);
};

/// Names a program by its content.
using ContentHash = std::array<unsigned char, 32>;
ContentHash hash_content(Bytes content);
std::string to_text(const ContentHash& hash);

} // namespace barempi::wire
