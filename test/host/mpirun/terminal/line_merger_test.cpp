#include "host/mpirun/terminal/line_merger.h"

#include <algorithm>
#include <gtest/gtest.h>
#include <random>
#include <sstream>

namespace barempi::host {
namespace {

class LineMergerTest : public testing::Test {
  protected:
    LineMerger make(bool tag = false) {
        const LineMerger::Tag ranks = [](uint32_t rank, bool) {
            return '[' + std::to_string(rank) + "] ";
        };
        return {[this](bool, std::string_view text) { shown += text; }, tag ? ranks : nullptr,
                second};
    }

    std::string shown;
};

TEST_F(LineMergerTest, APromptShowsAtOnceAndOthersWaitForItsLineToEnd) {
    LineMerger merger = make();
    merger.add(0, false, "name? ", 0);
    merger.add(1, false, "one\n", 0);
    EXPECT_EQ(shown, "name? ");
    merger.add(0, false, "yes\nmore", 0);
    EXPECT_EQ(shown, "name? yes\none\nmore");
}

TEST_F(LineMergerTest, ALineThatIsLeftOpenIsEndedOnlyWhenAnotherRankHasToSpeak) {
    LineMerger merger = make(true);
    merger.add(0, false, "slow", 0);
    EXPECT_EQ(merger.step(5 * second), never);
    merger.add(1, false, "gone", 5 * second);
    merger.end(1, 5 * second);
    EXPECT_EQ(merger.step(5 * second), 6 * second);
    merger.step(6 * second);
    merger.add(0, false, "er\nlast", 6 * second);
    merger.flush();
    EXPECT_EQ(shown, "[0] slow\n[1] gone\n[0] er\n[0] last");
}

TEST_F(LineMergerTest, HoldsBackOnlySoMuch) {
    LineMerger merger = make();
    merger.add(0, false, "open", 0);
    merger.add(1, false, std::string(LineMerger::most_held + 1, '\n'), 0);
    EXPECT_EQ(shown.size(), 5 + LineMerger::most_held + 1);
}

TEST_F(LineMergerTest, LinesInRandomPiecesComeOutWhole) {
    std::mt19937 random(1);
    LineMerger merger = make();
    std::array<std::string, 5> left;
    for (size_t rank = 0; rank < left.size(); rank++) {
        for (int line = 0; line < 200; line++) {
            left[rank] += std::string(20, static_cast<char>('a' + rank)) + '\n';
        }
    }
    while (!std::ranges::all_of(left, &std::string::empty)) {
        const size_t rank = random() % left.size();
        const size_t size = random() % 50;
        merger.add(rank, false, left[rank].substr(0, size), 0);
        left[rank].erase(0, size);
    }
    std::istringstream lines(shown);
    size_t count = 0;
    for (std::string line; std::getline(lines, line); count++) {
        ASSERT_EQ(line, std::string(20, line[0]));
    }
    EXPECT_EQ(count, 1'000);
}

} // namespace
} // namespace barempi::host
