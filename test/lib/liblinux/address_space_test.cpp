#include "liblinux/address_space.h"

#include <gtest/gtest.h>
#include <map>
#include <random>

namespace barempi::liblinux {
namespace {

using sys::Access;
using sys::page_size;

/// Remembers of each mapped page whether the program has written to it.
struct TestPages {
    static inline std::map<uint64_t, bool> dirty;
    static inline size_t most_pages = 0;
    static inline int unmaps = 0;

    static bool map(Range range, Access /*access*/) {
        for (uint64_t at = range.begin; at < range.end; at += page_size) {
            if (!dirty.contains(at) && dirty.size() == most_pages) {
                return false;
            }
            dirty.try_emplace(at, false);
        }
        return true;
    }

    static bool map_after_reclaim(Range range, Access access) { return map(range, access); }
    static bool protect(Range /*range*/, Access /*access*/) { return true; }

    static bool unmap(Range range) {
        unmaps++;
        dirty.erase(dirty.lower_bound(range.begin), dirty.lower_bound(range.end));
        return true;
    }

    static void zero(Range range) { set(range, false); }

    static void set(Range range, bool value) {
        for (uint64_t at = range.begin; at < range.end; at += page_size) {
            dirty.at(at) = value;
        }
    }

    static bool is_clean(Range range) {
        for (uint64_t at = range.begin; at < range.end; at += page_size) {
            if (dirty.at(at)) {
                return false;
            }
        }
        return true;
    }
};

class AddressSpaceTest : public testing::Test {
  protected:
    static constexpr uint64_t heap = 4 * mib;
    static constexpr uint64_t budget = 2 * mib;

    AddressSpaceTest() {
        TestPages::dirty.clear();
        TestPages::most_pages = 8 * mib / page_size;
        TestPages::unmaps = 0;
        space.start({heap, gib}, {gib, 100 * gib}, budget);
    }

    AddressSpace<TestPages> space;
};

TEST_F(AddressSpaceTest, LargeMappingsAreAlignedUnlessTheSpaceIsSkewed) {
    ASSERT_TRUE(space.map(page_size, Access::none));
    EXPECT_EQ(space.map(2 * mib, Access::none), gib + 2 * mib);
    AddressSpace<TestPages> skewed;
    skewed.start({heap, gib}, {gib + 3 * page_size, 100 * gib}, budget);
    EXPECT_EQ(skewed.map(2 * mib, Access::none), gib + 3 * page_size);
}

TEST_F(AddressSpaceTest, WhatIsHandedOutIsZeroedAndLittleIsKeptBack) {
    std::mt19937 random(1);
    std::vector<Range> held;
    uint64_t top = heap;
    for (int step = 0; step < 1'500; step++) {
        const uint64_t size = (1 + random() % 200) * page_size;
        if (const unsigned kind = random() % 5; kind == 0) {
            const uint64_t moved = space.set_break(heap + 3 * size);
            ASSERT_TRUE(TestPages::is_clean({top, moved}));
            TestPages::set({heap, top = moved}, true);
        } else if (kind < 3) {
            if (const auto address = space.map(size, Access::read_write)) {
                held.push_back({*address, *address + size});
                ASSERT_TRUE(TestPages::is_clean(held.back()));
                TestPages::set(held.back(), true);
            }
        } else if (!held.empty()) {
            std::swap(held[random() % held.size()], held.back());
            space.unmap(held.back());
            held.pop_back();
        }
    }
    std::ranges::for_each(held, [&](Range range) { space.unmap(range); });
    space.set_break(heap);
    EXPECT_LE(TestPages::dirty.size() * page_size, budget);
}

TEST_F(AddressSpaceTest, ASteadyProgramUnmapsNothing) {
    for (int round = 0; round < 10; round++) {
        const uint64_t address = *space.map(mib, Access::read_write);
        space.set_break(heap + 512 * kib);
        space.unmap({address, address + mib});
        space.set_break(heap);
    }
    EXPECT_EQ(TestPages::unmaps, 0);
}

TEST_F(AddressSpaceTest, SpareMemoryGivesWayAndAFailureKeepsNone) {
    const uint64_t address = *space.map(2 * mib, Access::read_write);
    space.unmap({address, address + 2 * mib});
    EXPECT_FALSE(space.map(9 * mib, Access::read_write));
    EXPECT_EQ(space.set_break(heap + 9 * mib), heap);
    EXPECT_TRUE(TestPages::dirty.empty());
    EXPECT_TRUE(space.map(8 * mib, Access::read_write));
}

TEST_F(AddressSpaceTest, AReservationCostsNothingUntilItIsMadeAccessible) {
    const uint64_t address = *space.map(50 * gib, Access::none);
    EXPECT_TRUE(TestPages::dirty.empty());
    EXPECT_TRUE(space.protect({address, address + mib}, Access::read_write));
    EXPECT_EQ(TestPages::dirty.size(), mib / page_size);
}

} // namespace
} // namespace barempi::liblinux
