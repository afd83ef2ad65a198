// What Debian's build of libfdt expects of a C library, beyond libbase's.
#include "kernel/log.h"

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" {

uint64_t __stack_chk_guard = 0xff0a0d00;

[[noreturn]] void __stack_chk_fail() {
    barempi::kernel::panic("libfdt has overrun its stack");
}

size_t strnlen(const char* text, size_t most) {
    return std::find(text, text + most, '\0') - text;
}

// C++ has two functions of each of these names.
const char* find_first(const char* text, int character) asm("strchr");
const char* find_last(const char* text, int character) asm("strrchr");

const char* find_first(const char* text, int character) {
    return static_cast<const char*>(__builtin_memchr(text, character, __builtin_strlen(text) + 1));
}

const char* find_last(const char* text, int character) {
    const size_t at = std::string_view(text).rfind(static_cast<char>(character));
    return at == std::string_view::npos ? nullptr : text + at;
}

} // extern "C"
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
