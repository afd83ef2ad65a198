#include "libmpi/pt2pt/matching.h"

#include <algorithm>
#include <deque>
#include <gtest/gtest.h>
#include <list>
#include <random>

namespace barempi::mpi {
namespace {

/// The standard's rules, with one queue of each kind.
bool fits(const Envelope& receive, const Envelope& message) {
    return receive.context == message.context &&
           (receive.source == MPI_ANY_SOURCE || receive.source == message.source) &&
           (receive.tag == MPI_ANY_TAG || receive.tag == message.tag);
}

template <typename T, typename Fits> T* take_first(std::list<T*>& queue, Fits matches) {
    const auto found = std::ranges::find_if(queue, matches);
    T* item = found == queue.end() ? nullptr : *found;
    queue.remove(item);
    return item;
}

TEST(Matching, AgreesWithOneQueueOfEachKindUnderWildcards) {
    std::mt19937 random(1);
    int matches = 0;
    for (int round = 0; round < 100; round++) {
        Matcher matcher;
        std::array<SourceQueues, 3> sources;
        std::deque<Request> receives;
        std::deque<UnexpectedMessage> messages;
        std::list<Request*> posted;
        std::list<UnexpectedMessage*> unexpected;
        // In the last rounds the queues grow long, and so get their indexes.
        const int variety = round < 98 ? 3 : 60;
        for (int step = 0; step < 60 * variety; step++) {
            Envelope envelope{static_cast<uint32_t>(random() % (variety - 1)),
                              static_cast<int>(random() % 3), static_cast<int>(random() % variety)};
            SourceQueues* source = &sources.at(envelope.source);
            if (random() % 2 == 0) {
                Request* expected =
                    take_first(posted, [&](Request* r) { return fits(r->envelope, envelope); });
                ASSERT_EQ(matcher.take_receive(*source, envelope), expected);
                matches += expected ? 1 : 0;
                if (!expected) {
                    unexpected.push_back(
                        &messages.emplace_back(UnexpectedMessage{envelope, nullptr, false, {}}));
                    matcher.keep(*source, messages.back());
                }
                continue;
            }
            envelope.tag = random() % 3 == 0 ? MPI_ANY_TAG : envelope.tag;
            if (random() % 3 == 0) {
                envelope.source = MPI_ANY_SOURCE;
                source = nullptr;
            }
            UnexpectedMessage* expected = take_first(
                unexpected, [&](UnexpectedMessage* m) { return fits(envelope, m->envelope); });
            ASSERT_EQ(matcher.find_message(source, envelope), expected);
            if (expected) {
                matcher.remove(sources.at(expected->envelope.source), *expected);
            } else {
                posted.push_back(&receives.emplace_back(
                    Request{.envelope = envelope, .data = nullptr, .capacity = 0}));
                matcher.post(source, receives.back());
            }
        }
    }
    EXPECT_GT(matches, 2'000);
}

} // namespace
} // namespace barempi::mpi
