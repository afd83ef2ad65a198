// Long messages between the first rank and the last, which are on two nodes whose proxies move
// them. The PARTs do what no program should, and must end their job.
#include "check.h"

#include <algorithm>
#include <array>
#include <sys/mman.h>

namespace {

constexpr int count = 1 << 20;
constexpr size_t bytes = count * sizeof(int);

int other() {
    return size - 1 - rank;
}

/// It makes no MPI call, so only the proxies can end this.
void await_last_word(const std::vector<int>& buffer, int expected) {
    while (*static_cast<const volatile int*>(&buffer.back()) != expected) {
    }
}

int* map_buffer() {
    void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(memory != MAP_FAILED);
    return static_cast<int*>(memory);
}

/// The `culprit` calls `spoil(middle of its buffer)` after it has started, and before the other
/// has.
template <typename Spoil> void spoil_in_flight(int culprit, Spoil spoil) {
    int* buffer = map_buffer();
    MPI_Request request = MPI_REQUEST_NULL;
    auto start = [&] {
        rank == 0 ? MPI_Isend(buffer, count, MPI_INT, 1, 0, world, &request)
                  : MPI_Irecv(buffer, count, MPI_INT, 0, 0, world, &request);
    };
    if (rank == culprit) {
        start();
        CHECK(spoil(buffer + count / 2) == 0);
    }
    MPI_Barrier(world);
    if (rank != culprit) {
        start();
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    std::printf("rank %d has gone on\n", rank);
}

} // namespace

CASE(they_move_while_both_ranks_compute) {
    for (const bool receives_first : {true, false}) {
        const std::array out{pattern(rank, count), pattern(rank + 7, count / 100)};
        std::array in{std::vector<int>(count), std::vector<int>(count / 100)};
        std::array<MPI_Request, 4> requests{};
        for (size_t index = 0; index < 2; index++) {
            if (!receives_first) {
                MPI_Isend(out[index].data(), int(out[index].size()), MPI_INT, other(), 0, world,
                          &requests[2 + index]);
            }
            MPI_Irecv(in[index].data(), int(in[index].size()), MPI_INT, other(), 0, world,
                      &requests[index]);
        }
        for (size_t index = 0; receives_first && index < 2; index++) {
            MPI_Isend(out[index].data(), int(out[index].size()), MPI_INT, other(), 0, world,
                      &requests[2 + index]);
        }
        const std::array expected{pattern(other(), count), pattern(other() + 7, count / 100)};
        await_last_word(in[0], expected[0].back());
        await_last_word(in[1], expected[1].back());
        MPI_Waitall(4, requests.data(), MPI_STATUSES_IGNORE);
        CHECK(in == expected);
    }
}

CASE(a_cancelled_receive_is_never_written) {
    std::vector<int> first(count, -1);
    std::vector<int> second(count);
    std::array<MPI_Request, 2> requests{};
    MPI_Irecv(first.data(), count, MPI_INT, other(), 0, world, &requests[0]);
    MPI_Irecv(second.data(), count, MPI_INT, other(), 0, world, &requests[1]);
    MPI_Cancel(requests.data());
    MPI_Barrier(world);
    MPI_Send(pattern(rank, count).data(), count, MPI_INT, other(), 0, world);
    MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
    CHECK(second == pattern(other(), count) && std::ranges::count(first, -1) == count);
}

CASE(nothing_is_written_past_a_short_message_or_a_short_buffer) {
    MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
    for (const auto& [sent, room] :
         {std::pair{3, count}, {5'000, count}, {9'000, 5'000}, {count, 5'000}, {count, 50'000}}) {
        std::vector<int> in(count, -1);
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Irecv(in.data(), room, MPI_INT, other(), 0, world, &request);
        MPI_Send(pattern(1, sent).data(), sent, MPI_INT, other(), 0, world);
        CHECK((MPI_Wait(&request, MPI_STATUS_IGNORE) == MPI_SUCCESS) == (sent <= room));
        std::vector<int> expected = pattern(1, std::min(sent, room));
        expected.resize(count, -1);
        CHECK(in == expected);
    }
}

/// They are more than the proxy stashes, and more than it reads at once.
CASE(hundreds_that_came_before_their_receives_arrive_in_any_order) {
    constexpr int messages = 600;
    constexpr int length = 4'200;
    const std::vector<int> out = pattern(rank, size_t{messages} * length);
    std::vector<int> in(out.size());
    std::vector<MPI_Request> requests(size_t{2} * messages);
    for (int tag = 0; tag < messages; tag++) {
        MPI_Isend(&out[size_t(tag) * length], length, MPI_INT, other(), tag, world, &requests[tag]);
        if (tag < 50) {
            MPI_Barrier(world);
        }
    }
    MPI_Barrier(world);
    for (int tag = messages - 1; tag >= 0; tag--) {
        MPI_Irecv(&in[size_t(tag) * length], length, MPI_INT, other(), tag, world,
                  &requests[messages + tag]);
    }
    MPI_Waitall(2 * messages, requests.data(), MPI_STATUSES_IGNORE);
    CHECK(in == pattern(other(), in.size()));
}

CASE(pages_that_nobody_has_touched_are_sent_and_received) {
    auto* untouched = static_cast<int*>(mmap(nullptr, 2 * bytes, PROT_READ | PROT_WRITE,
                                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
    untouched[count / 2] = 7;
    MPI_Sendrecv(untouched, count, MPI_INT, other(), 0, untouched + count, count, MPI_INT, other(),
                 0, world, MPI_STATUS_IGNORE);
    CHECK(std::equal(untouched, untouched + count, untouched + count));
}

PART(the_sender_hides_its_buffer) {
    spoil_in_flight(0, [](int* middle) { return mprotect(middle, 4096, PROT_NONE); });
}

PART(the_receiver_protects_its_buffer) {
    spoil_in_flight(1, [](int* middle) { return mprotect(middle, 4096, PROT_READ); });
}

/// A rank keeps some of what it unmaps for later use, so this buffer is larger than that.
PART(the_sender_unmaps_its_buffer) {
    constexpr int large = 48 << 20;
    void* buffer = mmap(nullptr, large, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == 0) {
        MPI_Isend(buffer, large, MPI_BYTE, 1, 0, world, &request);
        munmap(buffer, large);
    }
    MPI_Barrier(world);
    rank == 0 ? MPI_Wait(&request, MPI_STATUS_IGNORE)
              : MPI_Recv(buffer, large, MPI_BYTE, 0, 0, world, MPI_STATUS_IGNORE);
    std::printf("rank %d has gone on\n", rank);
}

PART(half_of_200_mib_is_gaps) {
    constexpr int blocks = 100;
    constexpr size_t stride = 2 << 20;
    constexpr size_t length = stride / 2;
    std::vector<char> memory(blocks * stride, static_cast<char>(rank == 0 ? 'a' : '-'));
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Type_vector(blocks, length, stride, MPI_CHAR, &type);
    MPI_Type_commit(&type);
    if (rank == 0) {
        MPI_Send(memory.data(), 1, type, 1, 0, world);
        return;
    }
    MPI_Recv(memory.data(), 1, type, 0, 0, world, MPI_STATUS_IGNORE);
    for (size_t at = 0; at < memory.size(); at += 4096) {
        CHECK(memory[at] == (at % stride < length ? 'a' : '-'));
    }
}

int main(int argc, char** argv) {
    return run_case(argc, argv);
}
