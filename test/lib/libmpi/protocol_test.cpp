// The eager and rendezvous protocols and flow control, under seeded delay and reordering.
#include "libmpi/coll/internal.h"
#include "test/lib/libmpi/fake/job.h"

#include <numeric>

namespace barempi::mpi {
namespace {

/// A send or a receive, with its own buffer.
struct Transfer {
    std::vector<uint32_t> words;
    Request request{};
};

std::vector<uint32_t> pattern(uint32_t first, size_t count) {
    std::vector<uint32_t> words(count);
    std::iota(words.begin(), words.end(), first);
    return words;
}

void start(Communicator& world, Transfer& transfer, bool is_receive, int rank, int tag,
           bool is_synchronous = false) {
    transfer.request = {.envelope = {world.context, is_receive ? rank : world.rank(), tag},
                        .is_receive = is_receive,
                        .synchronous = is_synchronous,
                        .data = reinterpret_cast<std::byte*>(transfer.words.data()),
                        .capacity = transfer.words.size() * sizeof(uint32_t),
                        .peer = rank == MPI_ANY_SOURCE ? nullptr : &world.partner(rank)};
    is_receive ? world.engine().start_receive(transfer.request)
               : world.engine().start_send(transfer.request);
}

void wait_for_all(Engine& engine, const std::deque<Transfer>& transfers) {
    for (const Transfer& transfer : transfers) {
        engine.progress.wait_for(transfer.request);
    }
}

/// In words: on both sides of each limit between the protocols, and of a piece of a stream.
constexpr std::array<size_t, 9> lengths{1, 2, 100, 1'020, 1'021, 4'096, 4'097, 8'190, 20'000};

struct Planned {
    int from, to, tag;
    size_t length;
    bool is_synchronous;
};

/// Every rank makes the same plan from the seed.
std::vector<Planned> plan_messages(unsigned seed, int ranks) {
    std::mt19937 random(seed);
    auto below = [&](size_t limit) { return static_cast<int>(random() % limit); };
    std::vector<Planned> plan(80);
    std::ranges::generate(plan, [&] {
        return Planned{below(ranks), below(ranks), below(3), lengths[below(lengths.size())],
                       below(5) == 0};
    });
    return plan;
}

/// A message's first word is its place in the plan.
std::deque<Transfer> start_planned_sends(Communicator& world, const std::vector<Planned>& plan) {
    std::deque<Transfer> sends;
    for (uint32_t index = 0; index < plan.size(); index++) {
        if (const Planned& each = plan[index]; each.from == world.rank()) {
            start(world, sends.emplace_back(Transfer{pattern(index, each.length)}), false, each.to,
                  each.tag, each.is_synchronous);
        }
    }
    return sends;
}

TEST(Protocol, EachReceiveGetsTheOldestMessageOfItsSourceAndTag) {
    fake::run_jobs(5, 36, [](Instance& instance, unsigned seed) {
        Communicator& world = *instance.comm_world;
        const std::vector<Planned> plan = plan_messages(seed, world.size());
        const std::deque<Transfer> sends = start_planned_sends(world, plan);
        for (int tag = 2; tag >= 0; tag--) { // So most of the other tags' messages are unexpected.
            std::deque<Transfer> receives;
            std::vector<uint32_t> expected;
            for (uint32_t index = 0; index < plan.size(); index++) {
                if (plan[index].to == world.rank() && plan[index].tag == tag) {
                    start(world, receives.emplace_back(Transfer{pattern(0, plan[index].length)}),
                          true, plan[index].from, tag);
                    expected.push_back(index);
                }
            }
            wait_for_all(instance.engine, receives);
            for (size_t place = 0; place < receives.size(); place++) {
                const uint32_t index = expected[place];
                EXPECT_EQ(receives[place].words, pattern(index, plan[index].length));
                EXPECT_EQ(receives[place].request.error, MPI_SUCCESS);
            }
        }
        wait_for_all(instance.engine, sends);
    });
}

TEST(Protocol, NoMessageOvertakesAnotherOfItsSourceUnderWildcards) {
    fake::run_jobs(4, 36, [](Instance& instance, unsigned seed) {
        Communicator& world = *instance.comm_world;
        const std::vector<Planned> plan = plan_messages(seed, world.size());
        const std::deque<Transfer> sends = start_planned_sends(world, plan);
        std::vector<int64_t> last(world.size(), -1);
        for (auto left = std::ranges::count(plan, world.rank(), &Planned::to); left > 0; left--) {
            Transfer receive{std::vector<uint32_t>(lengths.back())};
            start(world, receive, true, MPI_ANY_SOURCE, MPI_ANY_TAG);
            instance.engine.progress.wait_for(receive.request);
            const uint32_t index = receive.words[0];
            const Planned& planned = plan.at(index);
            EXPECT_EQ(receive.request.envelope.source, planned.from);
            EXPECT_EQ(receive.request.envelope.tag, planned.tag);
            EXPECT_EQ(receive.request.message_size, planned.length * sizeof(uint32_t));
            EXPECT_LT(std::exchange(last[planned.from], index), index);
        }
        wait_for_all(instance.engine, sends);
    });
}

TEST(Protocol, ATruncatedMessageFillsItsBufferAndLeavesTheErrorInTheRequest) {
    fake::run_jobs(2, 12, [](Instance& instance, unsigned /*seed*/) {
        Communicator& world = *instance.comm_world;
        const bool receives = world.rank() == 1;
        for (const size_t length : lengths) {
            Transfer transfer{receives ? pattern(0, length / 2) : pattern(7, length)};
            start(world, transfer, receives, 1 - world.rank(), 0);
            instance.engine.progress.wait_for(transfer.request);
            EXPECT_EQ(transfer.words, pattern(7, transfer.words.size()));
            EXPECT_EQ(transfer.request.error, receives ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
        }
    });
}

TEST(Protocol, ACancelledSendIsEitherWithdrawnOrReceived) {
    std::array<int, 2> outcomes{};
    fake::run_jobs(2, 120, [&](Instance& instance, unsigned /*seed*/) {
        Communicator& world = *instance.comm_world;
        Engine& engine = instance.engine;
        const bool receives = world.rank() == 1;
        Transfer transfer{pattern(receives ? 0 : 7, 10'000)};
        if (receives) {
            engine.progress.catch_up();
            engine.progress.give_way();
        }
        start(world, transfer, receives, 1 - world.rank(), 0);
        if (!receives) {
            engine.cancel(transfer.request);
            engine.progress.wait_for(transfer.request);
        }
        const bool is_withdrawn = coll::value_of_rank(world, 0, transfer.request.cancelled);
        if (receives) {
            is_withdrawn ? engine.cancel(transfer.request)
                         : engine.progress.wait_for(transfer.request);
            EXPECT_EQ(transfer.request.cancelled, is_withdrawn);
            EXPECT_EQ(transfer.words, pattern(is_withdrawn ? 0 : 7, 10'000));
            outcomes.at(is_withdrawn ? 1 : 0)++;
        }
    });
    EXPECT_GT(std::ranges::min(outcomes), 0);
}

TEST(Protocol, ASendCanBeCancelledWhenItsReceiverOnlyFinalizes) {
    fake::run_jobs(2, 24, [](Instance& instance, unsigned /*seed*/) {
        if (Communicator& world = *instance.comm_world; world.rank() == 0) {
            Transfer send{pattern(0, 10)};
            start(world, send, false, 1, 0, true);
            instance.engine.cancel(send.request);
            instance.engine.progress.wait_for(send.request);
            EXPECT_TRUE(send.request.cancelled);
        }
    });
}

/// The messages have three tags, and wildcards and cancellations come in between. The fake proxy
/// checks each forecast against the match that libmpi then makes.
TEST(Protocol, TheProxyForeseesTheMatchesOfLongReceives) {
    size_t foreseen = 0;
    for (unsigned seed = 0; seed < 150; seed++) {
        fake::Network network({{0, 1}, true, true, seed});
        const std::vector<Planned> plan = plan_messages(seed, 2);
        fake::run_job(network, [&](Instance& instance) {
            Communicator& world = *instance.comm_world;
            std::mt19937 random(seed);
            std::deque<Transfer> transfers;
            std::deque<Transfer> receives;
            auto post = [&](int source, int tag) -> Request& {
                start(world, receives.emplace_back(Transfer{pattern(0, lengths.back())}), true,
                      source, tag);
                return receives.back().request;
            };
            for (uint32_t index = 0; index < plan.size(); index++) {
                const Planned& each = plan[index];
                if (each.from != world.rank() && each.to == world.rank()) {
                    Request& receive =
                        post(random() % 30 == 0 ? MPI_ANY_SOURCE : each.from, each.tag);
                    if (random() % 8 == 0 && (instance.engine.cancel(receive), receive.cancelled)) {
                        receives.pop_back();
                        post(each.from, each.tag);
                    }
                } else if (each.from == world.rank() && each.to != world.rank()) {
                    start(world, transfers.emplace_back(Transfer{pattern(index, each.length)}),
                          false, each.to, each.tag, each.is_synchronous);
                }
            }
            wait_for_all(instance.engine, receives);
            for (const Transfer& receive : receives) {
                const Planned& planned = plan.at(receive.words[0]);
                EXPECT_EQ(receive.request.envelope.tag, planned.tag);
                EXPECT_EQ(receive.words.back(), planned.length == lengths.back()
                                                    ? receive.words[0] + lengths.back() - 1
                                                    : lengths.back() - 1);
            }
            wait_for_all(instance.engine, transfers);
        });
        foreseen += network.foreseen_reads;
    }
    EXPECT_GT(foreseen, 500);
}

/// Rank 0 wants the last message first, so all others are unexpected. They are twice the budget.
TEST(FlowControl, ASenderIsThrottledOnceTheBudgetIsUsedAndNothingIsLost) {
    constexpr size_t length = 1'000;
    constexpr uint32_t count = 2 * UnexpectedStore::budget / (length * sizeof(uint32_t));
    fake::run_jobs(2, 2, [](Instance& instance, unsigned /*seed*/) {
        Communicator& world = *instance.comm_world;
        std::deque<Transfer> transfers;
        if (world.rank() == 1) {
            for (uint32_t index = 0; index <= count; index++) {
                start(world, transfers.emplace_back(Transfer{pattern(index, length)}), false, 0,
                      index < count ? 0 : 1);
            }
            wait_for_all(instance.engine, transfers);
            return;
        }
        start(world, transfers.emplace_back(Transfer{pattern(0, length)}), true, 1, 1);
        wait_for_all(instance.engine, transfers);
        size_t held = 0;
        for (uint32_t index = 0; index < count; index++) {
            const Envelope wanted{world.context, 1, 0};
            held += instance.engine.receiver.probe(nullptr, wanted)->is_eager ? length * 4 : 0;
            Transfer receive{std::vector<uint32_t>(length)};
            start(world, receive, true, 1, 0);
            instance.engine.progress.wait_for(receive.request);
            ASSERT_EQ(receive.words.back(), index + length - 1);
        }
        EXPECT_GT(held, UnexpectedStore::budget / 2);
        EXPECT_LE(held, UnexpectedStore::budget + channel::remote_window);
    });
}

} // namespace

} // namespace barempi::mpi
