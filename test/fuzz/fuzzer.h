// What the libFuzzer targets share. Each is a program that defines `fuzz`.
#pragma once

#include "libbase/bytes.h"

#include <cstdlib>
#include <utility>
#include <vector>

namespace barempi::fuzzing {

/// The fuzzer's bytes, read as a script.
class Input {
  public:
    explicit Input(Bytes bytes) : rest_(bytes) {}

    bool has_more() const { return !rest_.empty(); }
    Bytes rest() { return std::exchange(rest_, {}); }

    /// Returns the next value, or zeros once the bytes have run out.
    template <typename T> T next() {
        T value{};
        put(mutable_bytes_of(value), first(sizeof value));
        return value;
    }

    /// Reads a length of two bytes, and returns that many in memory of their own, so that an
    /// overrun shows.
    std::vector<std::byte> piece(size_t most = UINT16_MAX) {
        const Bytes bytes = first(next<uint16_t>() % (most + 1));
        return {bytes.begin(), bytes.end()};
    }

  private:
    Bytes first(size_t size) {
        const Bytes bytes = rest_.first(std::min(size, rest_.size()));
        rest_ = rest_.subspan(bytes.size());
        return bytes;
    }

    Bytes rest_;
};

inline void require(bool condition) {
    if (!condition) {
        std::abort();
    }
}

inline void require_within(Bytes part, Bytes whole) {
    require(part.empty() ||
            fits(address_of(part.data()) - address_of(whole.data()), part.size(), whole.size()));
}

void fuzz(Input input);

} // namespace barempi::fuzzing
