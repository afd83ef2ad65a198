#include "liblinux/thread_table.h"

#include <gtest/gtest.h>

namespace barempi::liblinux {
namespace {

constexpr uint32_t capacity = 1023;
constexpr uint64_t first_stack = uint64_t{1} << 37;

TEST(ThreadTable, AThreadIsFoundInFewProbesWhateverTheSizeOfTheStacks) {
    for (uint64_t pages = 5; pages < 2100; pages += 28) {
        ThreadTable<capacity> table;
        for (uint32_t id = 0; id < capacity; id++) {
            table.add(first_stack + id * pages * 4096)->id = id;
        }
        ASSERT_EQ(table.add(1), nullptr);
        ASSERT_LT(table.most_probes(), 64) << pages;
    }
}

TEST(ThreadTable, ThoseThatLeaveHideNoOthers) {
    ThreadTable<capacity> table;
    for (uint32_t id = 1; id < 5 * capacity; id++) {
        if (id > capacity) {
            ThreadEntry* oldest = table.find(id - capacity);
            ASSERT_TRUE(oldest && oldest->id == id - capacity);
            table.remove(*oldest);
            ASSERT_EQ(table.find(id - capacity), nullptr);
        }
        table.add(id)->id = id;
    }
}

} // namespace
} // namespace barempi::liblinux
