#include "libbase/range_set.h"

#include <bitset>
#include <gtest/gtest.h>
#include <random>

namespace barempi {
namespace {

constexpr size_t universe = 200;

std::bitset<universe> bits_of(Range range) {
    return ~std::bitset<universe>() >> (universe - range.size()) << range.begin;
}

TEST(RangeSet, AgreesWithABitmapAndChangesNothingWhenFull) {
    std::mt19937 random(1);
    RangeSet<6> set;
    std::bitset<universe> model;
    int refusals = 0;
    for (int step = 0; step < 20'000; step++) {
        const uint64_t begin = random() % (universe - 20);
        const Range range{begin, begin + 1 + random() % 19};
        ASSERT_EQ(set.overlaps(range), (model & bits_of(range)).any());
        const bool adds = random() % 2 == 0;
        if (adds ? set.add(range) : set.remove(range)) {
            model = adds ? model | bits_of(range) : model & ~bits_of(range);
        } else {
            refusals++;
        }
        std::bitset<universe> actual;
        for (Range each : set.ranges()) {
            ASSERT_FALSE(each.begin > 0 && actual[each.begin - 1]) << "neighbours are merged";
            actual |= bits_of(each);
        }
        ASSERT_EQ(actual, model);
        ASSERT_EQ(set.total(), model.count());
    }
    EXPECT_GT(refusals, 100);
}

TEST(RangeSet, TakesTheLowestAlignedFit) {
    RangeSet<4> set;
    ASSERT_TRUE(set.add({1, 10}) && set.add({13, 40}));
    EXPECT_EQ(set.take(8, 8), (Range{16, 24}));
    EXPECT_EQ(set.take(2, 1), (Range{1, 3}));
    EXPECT_EQ(set.take(17, 1), std::nullopt);
}

} // namespace
} // namespace barempi
