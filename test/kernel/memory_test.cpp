// The frame allocator, and the page tables on top of it with each architecture's entries.
#include "kernel/page_table.h"
#include "kernel/zones.h"
#include "page_entry.h"

#include <gtest/gtest.h>
#include <iostream>
#include <map>
#include <random>

namespace barempi::kernel {

void invariant_broken(std::string_view invariant) {
    std::cerr << invariant << '\n';
    std::abort();
}

namespace {

constexpr uint64_t ram_size = 32 * mib;

struct TestMemory {
    static inline std::vector<uint64_t> bitmap;
    static inline FrameAllocator frames;
    static inline std::map<uint64_t, std::array<uint64_t, 512>> tables;

    static void reset() {
        bitmap.assign(FrameAllocator::words_for({ram_size}), 0);
        frames = FrameAllocator(bitmap);
        frames.free({{page_size}, ram_size - page_size});
        tables.clear();
    }

    static std::optional<Physical> allocate_page() {
        auto run = frames.allocate_up_to(page_size);
        if (run) {
            tables[run->first.value] = {};
        }
        return run ? std::optional(run->first) : std::nullopt;
    }

    static void free(FrameRun run) {
        tables.erase(run.first.value); // So that a later use of the table is an error.
        frames.free(run);
    }

    static void forget_translations() {}

    static void* at(Physical frame) { return tables.at(frame.value).data(); }
};

using Pages = PageTable<arch::PageEntry, TestMemory>;

class MemoryTest : public testing::Test {
  protected:
    MemoryTest() { TestMemory::reset(); }

    static Pages make_pages() {
        return {*TestMemory::allocate_page(), *TestMemory::allocate_page()};
    }

    static Physical map_large(Pages& pages, uint64_t address) {
        const FrameRun run = *TestMemory::frames.allocate_large();
        EXPECT_EQ(
            pages.insert({address}, run.size, {run.first, Access::read_write, Backing::owned}),
            run.size);
        return run.first;
    }

    static Result<Stale, Error> remove(Pages& pages, Range range) {
        return pages.remove({&range, 1});
    }

    FrameAllocator& frames = TestMemory::frames;
    const uint64_t all_pages = ram_size / page_size - 1;
};

TEST_F(MemoryTest, NoFrameIsGivenTwiceAndAllComeBack) {
    std::mt19937 random(1);
    std::vector<FrameRun> held;
    std::vector<bool> taken(ram_size / page_size);
    auto mark = [&](FrameRun run, bool value) {
        for (uint64_t at = run.first.value; at < run.first.value + run.size; at += page_size) {
            ASSERT_NE(taken.at(at / page_size), value);
            taken[at / page_size] = value;
        }
    };
    for (int step = 0; step < 3'000; step++) {
        const uint64_t size = (1 + random() % 100) * page_size;
        const unsigned kind = random() % 5;
        const auto run = kind == 0   ? frames.allocate_large()
                         : kind == 1 ? frames.allocate_contiguous(size)
                         : kind == 2 ? frames.allocate_up_to(size)
                                     : std::nullopt;
        if (run) {
            ASSERT_TRUE(kind == 0   ? run->first.aligned(large_page_size)
                        : kind == 1 ? run->size == size
                                    : run->size <= size);
            mark(*run, true);
            held.push_back(*run);
        } else if (!held.empty()) {
            std::swap(held[random() % held.size()], held.back());
            mark(held.back(), false);
            frames.free(held.back());
            held.pop_back();
        }
    }
    std::ranges::for_each(held, [&](FrameRun run) { frames.free(run); });
    EXPECT_EQ(frames.free_pages(), all_pages);
    EXPECT_TRUE(frames.allocate_contiguous(all_pages * page_size));
    EXPECT_FALSE(frames.allocate_up_to(page_size));
}

TEST_F(MemoryTest, FreeingWhatIsNotAllocatedIsFatal) {
    const FrameRun run = *frames.allocate_contiguous(2 * page_size);
    EXPECT_DEATH(frames.free({run.first, 3 * page_size}), "no frame is freed twice");
    EXPECT_DEATH(frames.free({run.first + 1, page_size}), "whole pages of RAM");
    EXPECT_DEATH(frames.free({{ram_size}, page_size}), "whole pages of RAM");
}

TEST_F(MemoryTest, AChangeThroughAnAliasIsFatal) {
    Pages pages = make_pages();
    const uint64_t alias = sys::layout::alias(0);
    EXPECT_DEATH(map_large(pages, alias), "pages of the process itself");
    EXPECT_DEATH((void)remove(pages, {alias, alias + mib}), "pages of the process itself");
    EXPECT_DEATH(pages.remove_alias(sys::alias_slots), "clear of the kernel's mappings");
}

TEST_F(MemoryTest, SmallAllocationsLeaveTheLargePagesWhole) {
    for (int count = 0; count < 400; count++) {
        ASSERT_TRUE(frames.allocate_up_to(page_size));
    }
    int large = 0;
    while (frames.allocate_large()) {
        large++;
    }
    EXPECT_EQ(large, 15);
}

TEST_F(MemoryTest, PageTablesAgreeWithAModelAndFreeAllTheyOwn) {
    std::mt19937 random(2);
    {
        Pages pages = make_pages();
        std::map<uint64_t, Mapping> model;
        const uint64_t base = gib - 4 * mib; // Across a boundary at every level but the top.
        for (int step = 0; step < 300; step++) {
            const bool large = random() % 3 == 0;
            const uint64_t begin =
                base + (large ? random() % 4 * large_page_size : random() % 2048 * page_size);
            const Range range{begin,
                              begin + (large ? large_page_size : (1 + random() % 300) * page_size)};
            const auto first = model.lower_bound(range.begin);
            const auto last = model.lower_bound(range.end);
            const Access access =
                sys::make_access(random() % 2 == 0, random() % 2 == 0, random() % 4 == 0);
            if (const unsigned kind = random() % 3; kind == 0) {
                ASSERT_TRUE(*remove(pages, range) >= Stale::own_and_aliases || first == last);
                model.erase(first, last);
            } else if (kind == 1) {
                ASSERT_TRUE(pages.protect(range, access));
                std::for_each(first, last, [&](auto& entry) { entry.second.access = access; });
            } else if (const uint64_t hole = pages.extent({begin}, range.size(), false); hole > 0) {
                ASSERT_EQ(hole, (first == last ? range.end : first->first) - begin);
                auto run =
                    hole == large_page_size ? frames.allocate_large() : frames.allocate_up_to(hole);
                ASSERT_EQ(pages.insert({begin}, run->size, {run->first, access, Backing::owned}),
                          run->size);
                for (uint64_t at = 0; at < run->size; at += page_size) {
                    model[begin + at] = {run->first + at, access, Backing::owned};
                }
            }
            for (uint64_t address = base + step % 16 * page_size; address < base + 10 * mib;
                 address += 16 * page_size) {
                const auto found = pages.lookup({address + 5});
                ASSERT_EQ(found.has_value(), model.contains(address));
                ASSERT_TRUE(!found || (found->frame == model[address].frame + 5 &&
                                       found->access == model[address].access));
            }
        }
    }
    EXPECT_EQ(frames.free_pages(), all_pages);
}

TEST_F(MemoryTest, IdleCoresAreWokenOnlyIfATableIsFreed) {
    Pages pages = make_pages();
    map_large(pages, 4 * mib);
    EXPECT_EQ(*remove(pages, {4 * mib, 5 * mib}), Stale::own_and_aliases);
    EXPECT_EQ(*remove(pages, {5 * mib, 6 * mib}), Stale::tables);
}

TEST(Zones, GiveMemoryOfTheNodeThatIsAskedForAsLongAsItHasAny) {
    std::vector<uint64_t> bitmap(FrameAllocator::words_for({32 * mib}));
    const std::array<NumaBoundary, 4> boundaries{{{{0}, NumaNode{7}},
                                                  {{mib}, NumaNode{7}},
                                                  {{8 * mib}, NumaNode{3}},
                                                  {{24 * mib}, NumaNode{7}}}};
    Zones zones;
    zones.divide(bitmap, boundaries);
    zones.free({{2 * mib}, 30 * mib});
    const auto large = [&](NumaNode node) {
        return zones.allocate(node, [](FrameAllocator& frames) { return frames.allocate_large(); });
    };
    for (int count = 0; count < 8; count++) {
        EXPECT_EQ(large(NumaNode{3})->first.value, (22 - 2 * count) * mib);
    }
    EXPECT_EQ(zones.free_pages(), 14 * mib / page_size);
    EXPECT_EQ(large(NumaNode{3})->first.value, 6 * mib);
    zones.free({{6 * mib}, 4 * mib});
    EXPECT_EQ(large(NumaNode{3})->first.value, 8 * mib);
    EXPECT_EQ(zones
                  .allocate(NumaNode::any,
                            [](FrameAllocator& frames) {
                                return frames.allocate_contiguous(mib, {8 * mib});
                            })
                  ->first.value,
              24 * mib);
}

TEST_F(MemoryTest, ALargePageNeedsNoLastTableAndUnmappingFreesEmptyOnes) {
    Pages pages = make_pages();
    const uint64_t before = frames.free_pages();
    map_large(pages, 4 * mib);
    EXPECT_EQ(before - frames.free_pages(), 512 + 1);
    EXPECT_EQ(*remove(pages, {4 * mib, 6 * mib}), Stale::tables);
    EXPECT_EQ(frames.free_pages(), before);
}

TEST_F(MemoryTest, ASplitWithoutMemoryChangesNothing) {
    Pages pages = make_pages();
    const Physical frame = map_large(pages, 4 * mib);
    while (frames.allocate_up_to(gib)) {
    }
    EXPECT_EQ(remove(pages, {4 * mib, 5 * mib}).error(), Error::no_memory);
    EXPECT_EQ(pages.protect({4 * mib, 5 * mib}, Access::read).error(), Error::no_memory);
    EXPECT_EQ(pages.lookup({4 * mib})->frame, frame);
    EXPECT_EQ(pages.lookup({4 * mib})->access, Access::read_write);
}

TEST_F(MemoryTest, AMoveKeepsFramesAndAccessOrChangesNothing) {
    for (uint64_t tables = 0; tables <= 4; tables++) {
        TestMemory::reset();
        Pages pages = make_pages();
        const Physical first = map_large(pages, 4 * mib);
        const Physical second = map_large(pages, 6 * mib);
        ASSERT_TRUE(pages.protect({6 * mib, 8 * mib}, Access::read));
        EXPECT_EQ(pages.move({4 * mib, 5 * mib}, {7 * mib}), Error::invalid);
        while (frames.free_pages() > tables) {
            frames.allocate_up_to((frames.free_pages() - tables) * page_size);
        }
        // It takes a table for the split, and three at the new place.
        const Error error = pages.move({5 * mib, 8 * mib}, {gib});
        EXPECT_EQ(error, tables == 4 ? Error::none : Error::no_memory);
        const UserAddress now{error == Error::none ? gib : 5 * mib};
        EXPECT_EQ(pages.lookup({4 * mib})->frame, first);
        EXPECT_EQ(pages.lookup(now)->frame, first + mib);
        EXPECT_EQ(pages.lookup(now + 2 * mib)->frame, second + mib);
        EXPECT_EQ(pages.lookup(now + 2 * mib)->access, Access::read);
        EXPECT_EQ(pages.extent({error == Error::none ? 5 * mib : gib}, 3 * mib, false), 3 * mib);
    }
}

TEST_F(MemoryTest, AliasesGoStaleOnlyWhenReadabilityChanges) {
    Pages pages = make_pages();
    map_large(pages, 4 * mib);
    EXPECT_EQ(*pages.protect({4 * mib, 6 * mib}, Access::read_write), Stale::none);
    EXPECT_EQ(*pages.protect({4 * mib, 6 * mib}, Access::read), Stale::own);
    EXPECT_EQ(*pages.protect({4 * mib, 6 * mib}, Access::none), Stale::own_and_aliases);
    EXPECT_EQ(*pages.protect({4 * mib, 6 * mib}, Access::read), Stale::own_and_aliases);
}

TEST_F(MemoryTest, BorrowedPagesGainNoAccessAndAreNotFreed) {
    Pages pages = make_pages();
    const uint64_t before = frames.free_pages();
    pages.insert({mib}, page_size, {{0}, Access::read, Backing::borrowed});
    EXPECT_EQ(pages.protect({mib, 2 * mib}, Access::read_write).error(), Error::denied);
    EXPECT_EQ(pages.move({mib, 2 * mib}, {gib}), Error::denied);
    EXPECT_EQ(*remove(pages, {mib, 2 * mib}), Stale::tables);
    EXPECT_EQ(frames.free_pages(), before);
}

TEST_F(MemoryTest, AnAliasShowsLaterMappingsReadOnlyUntilItIsRemoved) {
    Pages reader = make_pages();
    Pages writer = make_pages();
    reader.set_alias(127, writer);
    const Physical frame = map_large(writer, 4 * mib);
    const UserAddress seen{sys::layout::alias(127) + 4 * mib};
    EXPECT_EQ(reader.lookup(seen)->frame, frame);
    EXPECT_EQ(reader.lookup(seen)->access, Access::read);
    EXPECT_EQ(arch::PageEntry::alias(frame).limit(), Access::read);
    reader.remove_alias(127);
    EXPECT_FALSE(reader.lookup(seen));
    EXPECT_FALSE(reader.lookup({UINT64_MAX - page_size}));
}

TEST_F(MemoryTest, APromiseTakesOnlyTablesUntilItIsKept) {
    const uint64_t before = TestMemory::frames.free_pages();
    {
        Pages pages = make_pages();
        const Range range{gib + page_size, 3 * gib};
        ASSERT_EQ(pages.insert({range.begin}, range.size(), {{}, Access::read, Backing::promised}),
                  range.size());
        EXPECT_EQ(before - TestMemory::frames.free_pages(), 5);
        ASSERT_TRUE(pages.protect(range, Access::read_write));

        const UserAddress page{2 * gib + 7 * page_size};
        ASSERT_TRUE(pages.keep_promise(page));
        ASSERT_EQ(pages.move(range, {range.begin + 4 * gib}), Error::none);
        EXPECT_FALSE(pages.lookup(page));
        const Mapping kept = *pages.lookup(page + 4 * gib);
        const Mapping next = *pages.lookup(page + 4 * gib + page_size);
        EXPECT_TRUE(kept.backing == Backing::owned && kept.access == Access::read_write);
        EXPECT_TRUE(next.backing == Backing::promised && next.access == Access::read_write);
    }
    EXPECT_EQ(TestMemory::frames.free_pages(), before);
}

} // namespace
} // namespace barempi::kernel
