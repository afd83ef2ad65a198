#include "liblinux/area_tree.h"

#include <deque>
#include <gtest/gtest.h>
#include <random>

namespace barempi::liblinux {
namespace {

struct TestMemory {
    static inline std::deque<std::array<uint64_t, 512>> pages;
    static inline bool is_exhausted = false;

    static MutableBytes more() {
        return is_exhausted ? MutableBytes{} : mutable_bytes_of(pages.emplace_back());
    }
};

constexpr Use used{Use::Kind::anonymous};

class AreaTreeTest : public testing::Test {
  protected:
    AreaTreeTest() {
        TestMemory::is_exhausted = false;
        tree.start(used);
    }

    AreaTree<TestMemory> tree;
};

TEST_F(AreaTreeTest, AgreesWithAnArray) {
    constexpr std::array uses{Use{}, used, Use{Use::Kind::anonymous, sys::Access::read}};
    std::mt19937 random(1);
    std::vector<Use> model(300, used);
    for (int step = 0; step < 1'000; step++) {
        const uint64_t begin = 1 + random() % 280;
        const uint64_t size = 1 + random() % 12;
        const Use use = uses[random() % uses.size()];
        ASSERT_TRUE(tree.reserve());
        tree.assign({begin, begin + size}, use);
        std::fill_n(&model[begin], size, use);

        ASSERT_TRUE(tree.all_of({0, model.size()}, [&](Area area) {
            return std::all_of(&model[area.range.begin], model.data() + area.range.end,
                               [&](Use each) { return each == area.use; }) &&
                   (area.range.begin == 0 || model[area.range.begin - 1] != area.use);
        }));
        ASSERT_EQ(tree.total_free(), std::ranges::count(model, Use{}));
        const auto fit = std::search_n(model.begin(), model.end(), size, Use{});
        ASSERT_EQ(tree.first_free(size).value_or(Range{model.size()}).begin, fit - model.begin());
    }
}

TEST_F(AreaTreeTest, StaysLowAmongThousandsOfHoles) {
    for (uint64_t at = 1; at < 1 << 14; at += 2) {
        ASSERT_TRUE(tree.reserve());
        tree.assign({at, at + 1}, {});
    }
    EXPECT_LT(tree.height(), 3 * 14);
}

TEST_F(AreaTreeTest, WithoutMemoryItRefusesUntilAreasMerge) {
    TestMemory::is_exhausted = true;
    for (uint64_t at = 1; tree.reserve(); at += 2) {
        tree.assign({at, at + 1}, {});
    }
    tree.assign({1, 100}, used);
    EXPECT_TRUE(tree.reserve());
}

} // namespace
} // namespace barempi::liblinux
