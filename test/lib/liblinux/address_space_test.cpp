#include "liblinux/address_space.h"

#include <deque>
#include <gtest/gtest.h>
#include <map>
#include <random>

namespace barempi::liblinux {
namespace {

using sys::Access;
using sys::page_size;

constexpr Use writable{Use::Kind::anonymous, Access::read_write};
constexpr Use reserved{Use::Kind::anonymous, Access::none};

/// Remembers of each mapped page whether the program has written to it.
struct TestPages {
    static inline std::map<uint64_t, bool> dirty;
    static inline size_t most_pages = 0;
    static inline int unmaps = 0;

    static bool map(Range range, Use /*use*/) {
        for (uint64_t at = range.begin; at < range.end; at += page_size) {
            if (!dirty.contains(at) && dirty.size() == most_pages) {
                return false;
            }
            dirty.try_emplace(at, false);
        }
        return true;
    }

    static bool map_after_reclaim(Range range, Use use) { return map(range, use); }
    static bool protect(Range /*range*/, Access /*access*/) { return true; }

    static MutableBytes more() {
        static std::deque<std::array<uint64_t, 512>> pages;
        return mutable_bytes_of(pages.emplace_back());
    }

    static bool unmap(std::span<const Range> ranges) {
        unmaps++;
        for (Range range : ranges) {
            dirty.erase(dirty.lower_bound(range.begin), dirty.lower_bound(range.end));
        }
        return true;
    }

    static bool move(Range range, uint64_t to) {
        for (uint64_t at = range.begin; at < range.end; at += page_size, to += page_size) {
            EXPECT_TRUE(dirty.emplace(to, dirty.at(at)).second);
        }
        return unmap({&range, 1});
    }

    static void copy(Range range, uint64_t to) {
        for (uint64_t at = range.begin; at < range.end; at += page_size, to += page_size) {
            dirty.at(to) = dirty.at(at);
        }
    }

    static void zero(Range range) { set(range, false); }

    static void set(Range range, bool value) {
        for (uint64_t at = range.begin; at < range.end; at += page_size) {
            dirty.at(at) = value;
        }
    }

    static bool is_clean(Range range) { return all_are(range, false); }

    static bool all_are(Range range, bool value) {
        for (uint64_t at = range.begin; at < range.end; at += page_size) {
            if (dirty.at(at) != value) {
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
    ASSERT_TRUE(space.map(page_size, reserved));
    EXPECT_EQ(space.map(2 * mib, reserved), gib + 2 * mib);
    AddressSpace<TestPages> skewed;
    skewed.start({heap, gib}, {gib + 3 * page_size, 100 * gib}, budget);
    EXPECT_EQ(skewed.map(2 * mib, reserved), gib + 3 * page_size);
}

TEST_F(AddressSpaceTest, LentPagesAreNeverReusedAndAreCopiedBeforeAWrite) {
    constexpr Use lent{Use::Kind::lent, Access::read};
    const uint64_t begin = *space.map(4 * page_size, lent);
    const Range library{begin, begin + 4 * page_size};
    const Range second{begin + page_size, begin + 2 * page_size};
    EXPECT_TRUE(TestPages::dirty.empty()) << "it has taken memory of its own";
    TestPages::map(library, {});
    TestPages::set(library, true);

    ASSERT_TRUE(space.protect(second, Access::read_write));
    EXPECT_TRUE(TestPages::all_are(library, true));
    EXPECT_EQ(space.use_of(second)->kind, Use::Kind::edited);
    EXPECT_EQ(space.use_of({begin, second.begin}), lent);
    space.unmap(library);
    EXPECT_EQ(TestPages::dirty.lower_bound(library.begin),
              TestPages::dirty.lower_bound(library.end));
}

TEST_F(AddressSpaceTest, WhatIsHandedOutIsZeroedAndLittleIsKeptBack) {
    std::mt19937 random(1);
    std::vector<Range> held;
    uint64_t top = heap;
    for (int step = 0; step < 1'500; step++) {
        const uint64_t size = (1 + random() % 200) * page_size;
        if (const unsigned kind = random() % 7; kind == 0) {
            const uint64_t moved = space.set_break(heap + 3 * size);
            ASSERT_TRUE(TestPages::is_clean({top, moved}));
            TestPages::set({heap, top = moved}, true);
        } else if (kind < 3) {
            if (const auto address = space.map(size, writable)) {
                held.push_back({*address, *address + size});
                ASSERT_TRUE(TestPages::is_clean(held.back()));
                TestPages::set(held.back(), true);
            }
        } else if (kind < 5 && !held.empty()) {
            Range& range = held[random() % held.size()];
            const uint64_t old_size = range.size();
            if (const auto address = space.grow(range, old_size + 2 * size, kind == 3)) {
                range = {*address, *address + old_size + 2 * size};
                ASSERT_TRUE(TestPages::is_clean({range.begin + old_size, range.end}));
                TestPages::set({range.begin + old_size, range.end}, true);
            }
            ASSERT_TRUE(TestPages::all_are(range, true));
        } else if (!held.empty()) {
            std::swap(held[random() % held.size()], held.back());
            space.unmap(held.back());
            held.pop_back();
        }
    }
    std::ranges::for_each(held, [&](Range range) { space.unmap(range); });
    space.set_break(heap);
    EXPECT_LE(TestPages::dirty.size() * page_size, budget);
    EXPECT_EQ(space.size(), 0);
}

TEST_F(AddressSpaceTest, ASteadyProgramUnmapsNothing) {
    for (int round = 0; round < 10; round++) {
        const uint64_t address = *space.map(mib, writable);
        space.set_break(heap + 512 * kib);
        space.unmap({address, address + mib});
        space.set_break(heap);
    }
    EXPECT_EQ(TestPages::unmaps, 0);
}

TEST_F(AddressSpaceTest, ScatteredFreesAreUnmappedTogether) {
    const uint64_t address = *space.map(2048 * page_size, writable);
    for (uint64_t page = 0; page < 2048; page += 2) {
        space.unmap({address + page * page_size, address + (page + 1) * page_size});
    }
    EXPECT_LE(TestPages::unmaps, 1024 / sys::max_unmap_ranges);
}

TEST_F(AddressSpaceTest, AThreadsOwnDeadStackIsNotWorthZeroing) {
    const uint64_t address = *space.map(mib, {Use::Kind::stack, Access::read_write});
    const Range lower{address, address + 512 * kib};
    TestPages::set(lower, true);
    EXPECT_TRUE(space.discard(lower, lower.end + page_size));
    EXPECT_TRUE(TestPages::all_are(lower, true));
    EXPECT_TRUE(space.discard(lower, heap));
    EXPECT_TRUE(TestPages::is_clean(lower));
}

TEST_F(AddressSpaceTest, SpareMemoryGivesWayAndAFailureKeepsNone) {
    const uint64_t address = *space.map(2 * mib, writable);
    space.unmap({address, address + 2 * mib});
    EXPECT_FALSE(space.map(9 * mib, writable));
    EXPECT_EQ(space.set_break(heap + 9 * mib), heap);
    EXPECT_TRUE(TestPages::dirty.empty());
    EXPECT_TRUE(space.map(8 * mib, writable));
}

TEST_F(AddressSpaceTest, AReservationCostsNothingUntilItIsMadeAccessible) {
    const uint64_t address = *space.map(50 * gib, reserved);
    EXPECT_TRUE(TestPages::dirty.empty());
    EXPECT_TRUE(space.protect({address, address + mib}, Access::read_write));
    EXPECT_EQ(TestPages::dirty.size(), mib / page_size);
}

} // namespace
} // namespace barempi::liblinux
