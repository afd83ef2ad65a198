// Builds a line of text in fixed storage, for code that has no printf. What does not fit is cut.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <string_view>

namespace barempi {

struct Hex {
    uint64_t value;
};

class Text {
  public:
    template <typename... Parts> explicit Text(const Parts&... parts) { (append(parts), ...); }

    std::string_view view() const { return {characters_.data(), size_}; }

  private:
    void append(std::string_view text) {
        for (char character : text.substr(0, characters_.size() - size_)) {
            characters_[size_++] = character;
        }
    }

    void append(std::unsigned_integral auto number) { append_digits(number, 10); }

    void append(Hex number) {
        append("0x");
        append_digits(number.value, 16);
    }

    void append_digits(uint64_t number, unsigned base) {
        std::array<char, 20> digits{};
        size_t first = digits.size();
        do {
            digits[--first] = "0123456789abcdef"[number % base];
            number /= base;
        } while (number != 0);
        append({digits.data() + first, digits.size() - first});
    }

    std::array<char, 200> characters_{};
    size_t size_ = 0;
};

} // namespace barempi
