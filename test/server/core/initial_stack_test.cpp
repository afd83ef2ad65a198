// The stack that the core server gives to a new process.
#include "server/core/initial_stack.h"

#include <gtest/gtest.h>

namespace barempi::core {
namespace {

TEST(InitialStack, IsWhatTheAbiPromisesEvenWithManyAndEmptyWords) {
    std::string strings("prog\0\0", 6);
    for (int variable = 0; variable < 300; variable++) {
        strings += std::string("A=b\0", 4);
    }
    const std::array auxiliary{AuxiliaryEntry{AT_PAGESZ, 4096}};
    const InitialStack stack{text_bytes(strings), 2, auxiliary, {std::byte{9}}};
    ASSERT_TRUE(stack.valid());
    std::vector<uint64_t> words(stack.size() / sizeof(uint64_t));
    stack.build(address_of(words.data() + words.size()), [](uint64_t at, Bytes bytes) {
        put({pointer_to(at), bytes.size()}, bytes);
    });
    EXPECT_EQ(stack.size() % 16, 0);
    EXPECT_EQ(words[0], 2);
    EXPECT_STREQ(pointer_to<char>(words[1]), "prog");
    EXPECT_STREQ(pointer_to<char>(words[2]), "");
    EXPECT_EQ(words[3], 0);
    EXPECT_STREQ(pointer_to<char>(words[303]), "A=b");
    EXPECT_EQ(std::vector(&words[304], &words[308]),
              (std::vector<uint64_t>{0, AT_PAGESZ, 4096, AT_RANDOM}));
    EXPECT_EQ(*pointer_to(words[308]), std::byte{9});
    EXPECT_EQ(words[309], AT_NULL);
}

} // namespace
} // namespace barempi::core
