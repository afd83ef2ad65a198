#include "libbase/pairing_heap.h"

#include <gtest/gtest.h>
#include <random>
#include <set>

namespace barempi {
namespace {

struct Deadline {
    static inline size_t comparisons = 0;

    size_t value = 0;

    bool operator<(const Deadline& other) const {
        comparisons++;
        return value < other.value;
    }
};

struct Sleeper {
    HeapHook<Sleeper> hook;
    Deadline deadline;
    bool sleeps = false;
};

using Heap = PairingHeap<Sleeper, &Sleeper::hook, &Sleeper::deadline>;

TEST(PairingHeap, TheFirstIsTheEarliestWhateverIsRemoved) {
    std::mt19937 random(1);
    std::vector<Sleeper> sleepers(100);
    std::multiset<size_t> model;
    Heap heap;
    for (int step = 0; step < 10'000; step++) {
        Sleeper& sleeper =
            step % 8 == 7 && !heap.empty() ? *heap.first() : sleepers[random() % sleepers.size()];
        if (std::exchange(sleeper.sleeps, !sleeper.sleeps)) {
            heap.remove(sleeper);
            model.erase(model.find(sleeper.deadline.value));
        } else {
            model.insert(sleeper.deadline.value = random() % 200);
            heap.push(sleeper);
        }
        ASSERT_EQ(heap.empty(), model.empty());
        ASSERT_TRUE(heap.empty() || heap.first()->deadline.value == *model.begin());
    }
}

TEST(PairingHeap, ASleeperAmongThousandsCostsFewComparisons) {
    std::vector<Sleeper> sleepers(4'096);
    Heap heap;
    Deadline::comparisons = 0;
    for (Sleeper& sleeper : sleepers) {
        sleeper.deadline.value = &sleeper - sleepers.data();
        heap.push(sleeper);
    }
    for (size_t nap = 0; nap < 4 * sleepers.size(); nap++) {
        Sleeper& sleeper = *heap.first();
        ASSERT_EQ(sleeper.deadline.value, nap);
        heap.remove(sleeper);
        sleeper.deadline.value += sleepers.size();
        heap.push(sleeper);
    }
    EXPECT_LT(Deadline::comparisons, 4 * sleepers.size() * 24);
}

} // namespace
} // namespace barempi
