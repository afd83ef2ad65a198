// These also run under ThreadSanitizer.
#include "libchannel/doorbell.h"
#include "libchannel/memory_channel.h"

#include <deque>
#include <gtest/gtest.h>
#include <random>
#include <thread>

namespace barempi::channel {
namespace {

struct Ring {
    static constexpr size_t capacity = 1024;
    static constexpr size_t largest = largest_record(capacity);

    alignas(cache_line) std::array<std::byte, capacity> data{};
    Feedback feedback{};
    Producer producer{data, feedback};
    Consumer consumer{data, feedback};
};

std::vector<std::byte> record_for(uint32_t number) {
    return std::vector<std::byte>(1 + number * 7919 % Ring::largest,
                                  static_cast<std::byte>(number));
}

TEST(MemoryChannel, KeepsOrderAndContentAcrossLaps) {
    Ring ring;
    std::mt19937 random(1);
    uint32_t written = 0;
    for (uint32_t read = 0; read < 20'000;) {
        if (random() % 2 == 0) {
            written += ring.producer.push(record_for(written)) ? 1 : 0;
        } else if (const Bytes record = ring.consumer.peek(); !record.empty()) {
            ASSERT_TRUE(std::ranges::equal(record, record_for(read++)));
            (void)ring.consumer.pop(record);
        } else {
            ASSERT_EQ(read, written);
        }
    }
}

TEST(MemoryChannel, OldPayloadIsNeverTakenForARecord) {
    Ring ring;
    // On its second line, this holds the header that the consumer will expect there a lap later.
    std::array<uint64_t, 15> forged{};
    forged[7] = uint64_t{8} << 32 | detail::stamp_for(Ring::capacity + cache_line);
    ASSERT_TRUE(ring.producer.push(bytes_of(forged)));
    (void)ring.consumer.pop(ring.consumer.peek());
    for (size_t line = 2; line <= Ring::capacity / cache_line; line++) {
        ASSERT_TRUE(ring.producer.push(bytes_of(line)));
        (void)ring.consumer.pop(ring.consumer.peek());
        ASSERT_TRUE(ring.consumer.peek().empty());
    }
}

TEST(MemoryChannel, ConsumerStaysInsideARingFullOfLies) {
    std::mt19937_64 random(2);
    int corrupt = 0;
    for (int round = 0; round < 2'000; round++) {
        Ring ring;
        for (size_t at = 0; at < Ring::capacity; at += cache_line) {
            const uint64_t size = random() % 8 == 0 ? detail::skip_to_start : random() % 300;
            put(std::span(ring.data).subspan(at), bytes_of(size << 32 | detail::stamp_for(at)));
        }
        for (Bytes record; !(record = ring.consumer.peek()).empty();) {
            ASSERT_LE(record.size(), Ring::largest);
            ASSERT_LE(record.data() + record.size(), ring.data.end());
            (void)ring.consumer.pop(record);
        }
        corrupt += ring.consumer.corrupt() ? 1 : 0;
    }
    EXPECT_GT(corrupt, 500);
}

TEST(MemoryChannel, ProducerStaysInsideItsRingWhateverTheFeedback) {
    Ring ring;
    std::mt19937_64 random(3);
    for (uint32_t number = 0; number < 5'000; number++) {
        ring.feedback.consumed = random() >> random() % 64;
        const size_t size = record_for(number).size();
        if (const std::byte* room = ring.producer.reserve(size)) {
            ASSERT_TRUE(room > ring.data.begin() && room + size <= ring.data.end());
            ring.producer.commit(size);
        }
    }
}

TEST(Doorbell, AWatchedSourceLeavesNoTraceAndAnyOtherWakesOnce) {
    Doorbell bell;
    bell.watch(130);
    EXPECT_FALSE(bell.ring(130));
    EXPECT_FALSE(bell.has_pending());
    bell.announce_sleep();
    EXPECT_TRUE(bell.ring(130));
    EXPECT_FALSE(bell.ring(5));
    std::vector<unsigned> sources;
    bell.take_pending([&](unsigned source) { sources.push_back(source); });
    EXPECT_EQ(sources, (std::vector<unsigned>{5, 130}));
    EXPECT_FALSE(bell.has_pending());
}

void ring(Doorbell& bell) {
    if (bell.ring(0)) {
        const_cast<std::atomic<uint32_t>&>(bell.word()).notify_one();
    }
}

/// Sleeps at the first failure, as often as it can: a lost wake-up makes the test hang.
template <typename Attempt> void insist(Doorbell& bell, Attempt attempt) {
    while (!attempt()) {
        bell.take_pending([](unsigned) {});
        bell.announce_sleep();
        const bool done = attempt();
        if (!done && !bell.has_pending()) {
            bell.word().wait(Doorbell::asleep);
        }
        bell.end_sleep();
        bell.watch(0);
        if (done) {
            return;
        }
    }
}

TEST(MemoryChannel, TwoThreadsThatSleepLoseNoRecordAndNoWakeUp) {
    constexpr uint32_t count = 50'000;
    Ring shared;
    Doorbell producer_bell;
    Doorbell consumer_bell;
    const std::jthread producer([&] {
        for (uint32_t number = 0; number < count; number++) {
            insist(producer_bell, [&] { return shared.producer.push(record_for(number)); });
            ring(consumer_bell);
        }
    });
    uint32_t intact = 0;
    for (uint32_t number = 0; number < count; number++) {
        Bytes record;
        insist(consumer_bell, [&] { return !(record = shared.consumer.peek()).empty(); });
        intact += as_text(record) == as_text(record_for(number)) ? 1 : 0;
        if (shared.consumer.pop(record)) {
            ring(producer_bell);
        }
    }
    EXPECT_EQ(intact, count);
}

} // namespace
} // namespace barempi::channel
