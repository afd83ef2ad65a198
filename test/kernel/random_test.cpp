// The kernel's generator beside libsodium's ChaCha20.
#include "kernel/random.h"
#include "libwire/sodium.h"

#include <gtest/gtest.h>

namespace barempi::kernel {
namespace {

TEST(Random, IsChaCha20WhoseKeyIsReplacedAtEachStep) {
    std::array<uint32_t, 16> block{};
    const auto step = [&] {
        const auto key = block;
        const uint64_t nonce = 0;
        crypto_stream_chacha20(wire::raw(mutable_bytes_of(block)), sizeof block,
                               wire::raw(bytes_of(nonce)), wire::raw(bytes_of(key)));
        return block[8];
    };
    EXPECT_EQ(random_word(), step());
    stir(bytes_of(0x12345678));
    block[0] ^= 0x12345678;
    step();
    EXPECT_EQ(random_word(), step());
    EXPECT_EQ(random_word(), step());
}

} // namespace
} // namespace barempi::kernel
