#include "libwire/key.h"

#include "libwire/sodium.h"

#include <stdexcept>

namespace barempi::wire {
namespace {

bool is_portable = false;

} // namespace

void use_portable_cryptography() {
    is_portable = true;
}

/// Every key and session begins with something random, so this is where libsodium starts. All that
/// sodium_init does for a single thread is to pick routines: the random source opens by itself.
void fill_random(MutableBytes out) {
    static const bool started = is_portable || sodium_init() >= 0;
    if (!started) {
        throw std::runtime_error("libsodium cannot start");
    }
    randombytes_buf(out.data(), out.size());
}

std::string to_text(const ContentHash& hash) {
    std::array<char, 2 * sizeof hash + 1> digits{};
    return sodium_bin2hex(digits.data(), digits.size(), hash.data(), hash.size());
}

std::string Key::to_text() const {
    return wire::to_text(bytes) + '\n';
}

std::optional<Key> Key::from_text(std::string_view text) {
    Key key{};
    size_t size = 0;
    if (sodium_hex2bin(key.bytes.data(), key.bytes.size(), text.data(), text.size(), " \t\r\n",
                       &size, nullptr) != 0 ||
        size != key.bytes.size()) {
        return std::nullopt;
    }
    return key;
}

ContentHash hash_content(Bytes content) {
    ContentHash hash{};
    crypto_generichash(hash.data(), hash.size(), raw(content), content.size(), nullptr, 0);
    return hash;
}

} // namespace barempi::wire
