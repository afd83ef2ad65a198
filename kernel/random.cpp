#include "kernel/random.h"

#include <algorithm>
#include <array>
#include <functional>

namespace barempi::kernel {
namespace {

using Block = std::array<uint32_t, 16>;

constinit std::array<uint32_t, 8> key{};

void quarter_round(uint32_t& a, uint32_t& b, uint32_t& c, uint32_t& d) {
    d = std::rotl(d ^ (a += b), 16);
    b = std::rotl(b ^ (c += d), 12);
    d = std::rotl(d ^ (a += b), 8);
    b = std::rotl(b ^ (c += d), 7);
}

} // namespace

/// The first half of each block replaces the key.
uint32_t random_word() {
    Block input{};
    put(put(mutable_bytes_of(input), text_bytes("expand 32-byte k")), bytes_of(key));
    Block x = input;
    for (unsigned round = 0; round < 20; round++) {
        const unsigned slant = round % 2; // Columns and diagonals take turns.
        for (unsigned i = 0; i < 4; i++) {
            quarter_round(x[i], x[4 + (i + slant) % 4], x[8 + (i + 2 * slant) % 4],
                          x[12 + (i + 3 * slant) % 4]);
        }
    }
    std::ranges::transform(x, input, x.begin(), std::plus{});
    std::copy_n(x.begin(), key.size(), key.begin());
    return x[key.size()];
}

void stir(Bytes seed) {
    for (size_t at = 0; at < seed.size(); at++) {
        mutable_bytes_of(key)[at % sizeof key] ^= seed[at];
        if ((at + 1) % sizeof key == 0 || at + 1 == seed.size()) {
            random_word();
        }
    }
}

} // namespace barempi::kernel
