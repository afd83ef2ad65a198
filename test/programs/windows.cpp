// One-sided communication. Most cases run on every flavor of window. It needs two ranks or more.
#include "check.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <random>
#include <sys/mman.h>
#include <sys/single_threaded.h>
#include <thread>

namespace {

int next() {
    return (rank + 1) % size;
}

int previous() {
    return (rank + size - 1) % size;
}

/// Of `count` ints, all 0. Errors return.
class Window {
  public:
    Window(int flavor, int count) : own_(count), bases_(size) {
        const MPI_Aint bytes = count * MPI_Aint{sizeof(int)};
        if (flavor == MPI_WIN_FLAVOR_ALLOCATE) {
            MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, world, &data, &win_);
            std::fill_n(data, count, 0);
        } else if (flavor == MPI_WIN_FLAVOR_CREATE) {
            MPI_Win_create(data, bytes, 1, MPI_INFO_NULL, world, &win_);
        } else {
            MPI_Win_create_dynamic(MPI_INFO_NULL, world, &win_);
            MPI_Win_attach(win_, data, bytes);
            MPI_Get_address(data, &bases_[rank]);
        }
        MPI_Allgather(MPI_IN_PLACE, 0, MPI_AINT, bases_.data(), 1, MPI_AINT, world);
        MPI_Win_set_errhandler(win_, MPI_ERRORS_RETURN);
    }
    ~Window() { CHECK(MPI_Win_free(&win_) == MPI_SUCCESS && win_ == MPI_WIN_NULL); }

    operator MPI_Win() const { return win_; }
    MPI_Aint at(int target, int index) const { return bases_[target] + index * MPI_Aint{4}; }
    std::vector<int> contents() const { return {data, data + own_.size()}; }

  private:
    std::vector<int> own_;
    std::vector<MPI_Aint> bases_;
    MPI_Win win_ = MPI_WIN_NULL;

  public:
    int* data = own_.data();
};

template <typename Body> void for_each_flavor(int count, Body body) {
    for (int flavor : {MPI_WIN_FLAVOR_ALLOCATE, MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_DYNAMIC}) {
        Window window(flavor, count);
        body(window);
    }
}

MPI_Group group_of(int member) {
    MPI_Group group = MPI_GROUP_NULL;
    MPI_Comm_group(world, &group);
    MPI_Group_incl(group, 1, &member, &group);
    return group;
}

} // namespace

CASE(fences_and_posts_carry_puts_and_gets) {
    constexpr int count = 50'000;
    for_each_flavor(count, [](Window& window) {
        std::vector<int> values = pattern(rank, count);
        MPI_Win_fence(MPI_MODE_NOPRECEDE, window);
        MPI_Put(values.data(), count, MPI_INT, next(), window.at(next(), 0), count, MPI_INT,
                window);
        MPI_Put(values.data(), 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, window);
        CHECK(MPI_Win_fence(MPI_MODE_NOSUCCEED, window) == MPI_SUCCESS);
        CHECK(window.contents() == pattern(previous(), count));

        MPI_Win_post(group_of(next()), 0, window);
        MPI_Win_start(group_of(previous()), 0, window);
        MPI_Get(values.data(), count, MPI_INT, previous(), window.at(previous(), 0), count, MPI_INT,
                window);
        CHECK(MPI_Win_complete(window) == MPI_SUCCESS);
        CHECK(values == pattern((previous() + size - 1) % size, count));
        for (int done = 0; done == 0;) {
            CHECK(MPI_Win_test(window, &done) == MPI_SUCCESS);
        }
    });
}

CASE(locks_exclude_and_atomics_lose_nothing) {
    constexpr int rounds = 15;
    for_each_flavor(3, [](Window& window) {
        const int one = 1;
        int tickets = 0;
        for (int round = 0; round < rounds; round++) {
            int value = 0;
            MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
            MPI_Get(&value, 1, MPI_INT, 0, window.at(0, 0), 1, MPI_INT, window);
            MPI_Win_flush_local(0, window);
            std::this_thread::yield();
            value++;
            MPI_Put(&value, 1, MPI_INT, 0, window.at(0, 0), 1, MPI_INT, window);
            MPI_Win_unlock(0, window);

            MPI_Win_lock_all(0, window);
            MPI_Fetch_and_op(&one, &value, MPI_INT, 0, window.at(0, 1), MPI_SUM, window);
            MPI_Win_flush_all(window);
            tickets += value;
            for (int guess = -1, seen = 0; guess != seen;) {
                const int wanted = (guess = seen) + 1;
                MPI_Compare_and_swap(&wanted, &guess, &seen, MPI_INT, 0, window.at(0, 2), window);
                MPI_Win_flush(0, window);
            }
            MPI_Win_unlock_all(window);
        }
        MPI_Allreduce(MPI_IN_PLACE, &tickets, 1, MPI_INT, MPI_SUM, world);
        const int total = rounds * size;
        CHECK(tickets == total * (total - 1) / 2);
        CHECK(rank != 0 || window.contents() == std::vector(3, total));
    });
}

/// The target makes no call until the origin has told it, through the window, that all is done.
CASE(a_target_that_computes_is_served) {
    constexpr int count = 100'000;
    for_each_flavor(count + 1, [](Window& window) {
        if (rank == size - 1) {
            while (std::atomic_ref(window.data[count]).load() == 0) {
            }
            CHECK(std::equal(window.data, window.data + count, pattern(7, count).begin()));
        } else if (rank == 0) {
            const int last = size - 1;
            std::vector<int> values = pattern(7, count);
            MPI_Request request = MPI_REQUEST_NULL;
            MPI_Win_lock(MPI_LOCK_SHARED, last, 0, window);
            MPI_Accumulate(values.data(), count, MPI_INT, last, window.at(last, 0), count, MPI_INT,
                           MPI_SUM, window);
            std::vector<int> back(count);
            MPI_Rget_accumulate(nullptr, 0, MPI_INT, back.data(), count, MPI_INT, last,
                                window.at(last, 0), count, MPI_INT, MPI_NO_OP, window, &request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
            CHECK(back == values);
            MPI_Put(values.data(), 1, MPI_INT, last, window.at(last, count), 1, MPI_INT, window);
            MPI_Win_unlock(last, window);
        }
    });
}

/// There are more than an origin or a proxy has under way at once.
CASE(many_long_puts_and_gets_are_under_way) {
    constexpr int blocks = 150;
    constexpr int length = 4'200;
    for_each_flavor(blocks * length, [](Window& window) {
        std::vector<int> values = pattern(rank, size_t{blocks} * length);
        std::vector<MPI_Request> requests(blocks);
        MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
        for (int block = 0, first = 0; block < blocks; block++, first += length) {
            MPI_Rput(&values[first], length, MPI_INT, next(), window.at(next(), first), length,
                     MPI_INT, window, &requests[block]);
        }
        CHECK(MPI_Waitall(blocks, requests.data(), MPI_STATUSES_IGNORE) == MPI_SUCCESS);
        std::ranges::fill(values, -1);
        CHECK(MPI_Win_flush_all(window) == MPI_SUCCESS);
        MPI_Barrier(world);
        for (int first = 0; first < blocks * length; first += length) {
            MPI_Get(&values[first], length, MPI_INT, 0, window.at(0, first), length, MPI_INT,
                    window);
        }
        CHECK(MPI_Win_unlock_all(window) == MPI_SUCCESS);
        CHECK(values == pattern(size - 1, values.size()));
        CHECK(window.contents() == pattern(previous(), values.size()));
    });
}

/// The target, its neighbours and the proxy compete for the update lock.
CASE(accumulates_from_near_and_far_lose_nothing) {
    constexpr int count = 10'000;
    constexpr int rounds = 20;
    for_each_flavor(count, [](Window& window) {
        const std::vector<int> ones(count, 1);
        MPI_Win_fence(0, window);
        for (int round = 0; round < rounds; round++) {
            MPI_Accumulate(ones.data(), count, MPI_INT, 0, window.at(0, 0), count, MPI_INT, MPI_SUM,
                           window);
        }
        MPI_Win_fence(0, window);
        CHECK(window.contents() == std::vector(count, rank == 0 ? rounds * size : 0));
    });
}

CASE(each_rank_has_its_own_size_and_unit) {
    std::vector<int> own(2 * size_t(rank + 1), -1);
    MPI_Win win = MPI_WIN_NULL;
    MPI_Win_create(own.data(), std::ssize(own) * 4, 4 * (rank + 1), MPI_INFO_NULL, world, &win);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    MPI_Win_fence(0, win);
    CHECK(MPI_Put(&rank, 1, MPI_INT, next(), 1, 1, MPI_INT, win) == MPI_SUCCESS);
    CHECK(MPI_Put(&rank, 1, MPI_INT, next(), 2, 1, MPI_INT, win) == MPI_ERR_RMA_RANGE);
    MPI_Win_fence(0, win);
    CHECK(own[rank + 1] == previous() && std::ranges::count(own, -1) == std::ssize(own) - 1);
    MPI_Win_free(&win);
}

PART(no_thread_serves_a_target) {
    a_target_that_computes_is_served();
    CHECK(__libc_single_threaded);
}

/// The arguments are "put" or "get", and how many bytes.
PART(the_target_unmaps_its_window) {
    const int bytes = std::stoi(arguments[1]);
    void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MPI_Win win = MPI_WIN_NULL;
    MPI_Win_create(memory, bytes, 1, MPI_INFO_NULL, world, &win);
    if (rank == 1) {
        mprotect(memory, bytes, PROT_NONE);
    }
    MPI_Win_fence(0, win);
    if (rank == 0) {
        arguments[0] == "put" ? MPI_Put(memory, bytes, MPI_BYTE, 1, 0, bytes, MPI_BYTE, win)
                              : MPI_Get(memory, bytes, MPI_BYTE, 1, 0, bytes, MPI_BYTE, win);
    }
    MPI_Win_fence(0, win);
    std::puts("nothing has failed");
}

CASE(random_layouts_agree_with_a_plain_loop) {
    constexpr int count = 30'000;
    for_each_flavor(count, [](Window& window) {
        std::mt19937 random(rank);
        std::vector<int> expected(count);
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next(), 0, window);
        for (int round = 0; round < 12; round++) {
            const int length = 1 + random() % (round % 2 == 0 ? 3 : 5'000);
            const int stride = length + random() % 4;
            const int blocks = 1 + random() % std::min(count / stride - 1, 2'000);
            const int first = random() % stride;
            const int total = length * blocks;
            MPI_Datatype spread = MPI_DATATYPE_NULL;
            MPI_Datatype every_other = MPI_DATATYPE_NULL;
            MPI_Type_vector(blocks, length, stride, MPI_INT, &spread);
            MPI_Type_vector(total, 1, 2, MPI_INT, &every_other);
            MPI_Type_commit(&spread);
            MPI_Type_commit(&every_other);
            const std::vector<int> values = pattern(round, 2 * total);
            std::vector<int> old(2 * total, -1);
            MPI_Op op = round % 3 == 0 ? MPI_REPLACE : MPI_BXOR;
            MPI_Get_accumulate(values.data(), 1, every_other, old.data(), 1, every_other, next(),
                               window.at(next(), first), 1, spread, op, window);
            MPI_Type_free(&spread);
            MPI_Type_free(&every_other);
            MPI_Win_flush(next(), window);
            for (int index = 0; index < total; index++) {
                int& cell = expected[first + index / length * stride + index % length];
                CHECK(old[2 * index] == cell && old[2 * index + 1] == -1);
                cell = (op == MPI_REPLACE ? 0 : cell) ^ values[2 * index];
            }
        }
        std::vector<int> all(count);
        MPI_Get(all.data(), count, MPI_INT, next(), window.at(next(), 0), count, MPI_INT, window);
        MPI_Win_unlock(next(), window);
        CHECK(all == expected);
    });
}

CASE(pairs_are_never_cut_between_two_batches) {
    constexpr int count = 5'000;
    struct Pair {
        short value;
        int index;
    };
    for_each_flavor(2 * count, [](Window& window) {
        std::vector<Pair> pairs(count);
        for (int index = 0; index < count; index++) {
            pairs[index] = {static_cast<short>(index % size == rank ? 9 : 1), rank};
        }
        MPI_Win_fence(0, window);
        MPI_Accumulate(pairs.data(), count, MPI_SHORT_INT, 0, window.at(0, 0), count, MPI_SHORT_INT,
                       MPI_MAXLOC, window);
        MPI_Win_fence(0, window);
        for (int index = 0; rank == 0 && index < count; index++) {
            CHECK(window.data[2 * index] == 9 && window.data[2 * index + 1] == index % size);
        }
    });
}

CASE(a_wrong_access_is_an_error_and_writes_nothing) {
    constexpr int count = 20'000;
    for_each_flavor(count, [](Window& window) {
        const std::vector<int> values = pattern(1, count);
        auto put = [&](int index, int length) {
            return MPI_Put(values.data(), length, MPI_INT, next(), window.at(next(), index), length,
                           MPI_INT, window);
        };
        // Only its owner knows what a dynamic window holds, so the flush may be what reports.
        auto put_and_flush = [&](int index, int length) {
            const int code = put(index, length);
            return code != MPI_SUCCESS ? code : MPI_Win_flush(next(), window);
        };
        CHECK(put(0, 1) == MPI_ERR_RMA_SYNC);
        CHECK(MPI_Win_unlock(next(), window) == MPI_ERR_RMA_SYNC);
        CHECK(MPI_Win_complete(window) == MPI_ERR_RMA_SYNC);
        CHECK(MPI_Win_lock(7, next(), 0, window) == MPI_ERR_LOCKTYPE);
        MPI_Win_lock(MPI_LOCK_SHARED, next(), 0, window);
        CHECK(MPI_Win_lock(MPI_LOCK_SHARED, next(), 0, window) == MPI_ERR_RMA_SYNC);
        CHECK(MPI_Win_fence(0, window) == MPI_ERR_RMA_SYNC);
        CHECK(MPI_Put(values.data(), 1, MPI_INT, rank, window.at(rank, 0), 1, MPI_INT, window) ==
              MPI_ERR_RMA_SYNC);
        CHECK(MPI_Put(values.data(), 1, MPI_INT, size, 0, 1, MPI_INT, window) == MPI_ERR_RANK);
        CHECK(put_and_flush(count - 1, 2) == MPI_ERR_RMA_RANGE);
        CHECK(put_and_flush(1, count) == MPI_ERR_RMA_RANGE);
        CHECK(put_and_flush(-1, 2) != MPI_SUCCESS);
        CHECK(MPI_Accumulate(values.data(), 1, MPI_FLOAT, next(), window.at(next(), 0), 1, MPI_INT,
                             MPI_SUM, window) == MPI_ERR_TYPE);
        CHECK(MPI_Accumulate(values.data(), 1, MPI_INT, next(), window.at(next(), 0), 1, MPI_INT,
                             MPI_MAXLOC, window) == MPI_ERR_OP);
        CHECK(MPI_Win_unlock(next(), window) == MPI_SUCCESS);
        CHECK(put(0, 1) == MPI_ERR_RMA_SYNC);
        MPI_Barrier(world);
        CHECK(window.contents() == std::vector<int>(count));
    });
}

CASE(neighbours_share_memory_and_give_it_back) {
    MPI_Comm node = MPI_COMM_NULL;
    int place = 0;
    int neighbours = 0;
    MPI_Comm_split_type(world, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &place);
    MPI_Comm_size(node, &neighbours);
    MPI_Comm_set_errhandler(node, MPI_ERRORS_RETURN);
    int* own = nullptr;
    MPI_Win window = MPI_WIN_NULL;
    CHECK(MPI_Win_allocate_shared(MPI_Aint{1} << 60, 1, MPI_INFO_NULL, node, &own, &window) ==
          MPI_ERR_NO_MEM);
    for (int round = 0; round < 3; round++) {
        MPI_Win_allocate_shared(sizeof(int), sizeof(int), MPI_INFO_NULL, node, &own, &window);
        CHECK(*own == 0);
        *own = place + round;
        MPI_Win_fence(0, window);
        MPI_Aint bytes = 0;
        int unit = 0;
        int* all = nullptr;
        MPI_Win_shared_query(window, MPI_PROC_NULL, &bytes, &unit, &all);
        CHECK(bytes == 4 && unit == 4 && all + place == own);
        CHECK(all[neighbours - 1] == neighbours - 1 + round);
        MPI_Win_free(&window);
    }
    MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
    CHECK(MPI_Win_allocate_shared(4, 4, MPI_INFO_NULL, world, &own, &window) ==
          (neighbours == size ? MPI_SUCCESS : MPI_ERR_RMA_SHARED));
}

PART(more_windows_in_turn_than_at_once) {
    for (int round = 0; round < 1'100; round++) {
        const Window window(MPI_WIN_FLAVOR_ALLOCATE, 1);
    }
}

CASE(a_window_has_attributes_a_name_and_a_handler) {
    static int deleted = 0;
    static int raised = 0;
    {
        const Window window(MPI_WIN_FLAVOR_CREATE, 5);
        int key = 0;
        int found = 0;
        void* value = nullptr;
        MPI_Win_get_attr(window, MPI_WIN_BASE, &value, &found);
        CHECK(found && value == window.data);
        MPI_Win_get_attr(window, MPI_WIN_SIZE, &value, &found);
        CHECK(*static_cast<MPI_Aint*>(value) == 20);
        MPI_Aint reach = 0;
        MPI_Win_shared_query(window, next(), &reach, &found, &value);
        CHECK(reach == 0 && !value);
        MPI_Win_create_keyval(
            MPI_WIN_NULL_COPY_FN, [](MPI_Win, int, void*, void*) { return deleted++; }, &key,
            nullptr);
        MPI_Win_set_attr(window, key, &key);

        char name[MPI_MAX_OBJECT_NAME];
        MPI_Win_set_name(window, "halo");
        MPI_Win_get_name(window, name, &found);
        CHECK(std::string(name) == "halo");

        MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
        struct Handler {
            static void note(MPI_Win* /*window*/, int* code, ...) { raised = *code; } // NOLINT
        };
        MPI_Win_create_errhandler(Handler::note, &handler);
        MPI_Win_set_errhandler(window, handler);
        MPI_Win_attach(window, &key, 4);
    }
    CHECK(deleted == 1 && raised == MPI_ERR_RMA_FLAVOR);
}

CASE(threads_count_together) {
    for_each_flavor(1, [](Window& window) {
        MPI_Win_lock_all(0, window);
        auto count = [&] {
            for (int round = 0, one = 1; round < 20; round++) {
                MPI_Accumulate(&one, 1, MPI_INT, next(), window.at(next(), 0), 1, MPI_INT, MPI_SUM,
                               window);
                MPI_Win_flush(next(), window);
            }
        };
        std::thread other(count);
        count();
        other.join();
        MPI_Win_unlock_all(window);
        MPI_Barrier(world);
        CHECK(window.data[0] == 40);
    });
}

CASE(the_tool_interface_has_no_variables) {
    int number = -1;
    MPI_T_pvar_session session = MPI_T_PVAR_SESSION_NULL;
    CHECK(MPI_T_cvar_get_num(&number) == MPI_T_ERR_NOT_INITIALIZED);
    CHECK(MPI_T_init_thread(MPI_THREAD_SINGLE, &number) == MPI_SUCCESS);
    CHECK(MPI_T_pvar_get_num(&number) == MPI_SUCCESS && number == 4);
    CHECK(MPI_T_cvar_get_index("any", &number) == MPI_T_ERR_INVALID_NAME);
    CHECK(MPI_T_pvar_get_index("any", MPI_T_PVAR_CLASS_TIMER, &number) == MPI_T_ERR_INVALID_NAME);
    CHECK(MPI_T_pvar_session_create(&session) == MPI_SUCCESS);
    CHECK(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES) == MPI_SUCCESS);
    CHECK(MPI_T_pvar_session_free(&session) == MPI_SUCCESS);
    CHECK(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES) == MPI_T_ERR_INVALID_SESSION);
    CHECK(MPI_T_finalize() == MPI_SUCCESS);
    CHECK(MPI_T_finalize() == MPI_T_ERR_NOT_INITIALIZED);
}

CASE(accumulates_take_bytes_as_unsigned_integers) {
    for_each_flavor(1, [](Window& window) {
        const MPI_Aint place = window.at(next(), 0);
        const uint8_t step = 100;
        std::array<uint8_t, 3> old{};
        std::array<MPI_Request, 2> requests{};
        MPI_Win_lock_all(0, window);
        const std::array codes{
            MPI_Get_accumulate(nullptr, 0, MPI_BYTE, nullptr, 0, MPI_BYTE, next(), place, 0,
                               MPI_BYTE, MPI_SUM, window),
            MPI_Accumulate(&step, 1, MPI_BYTE, next(), place, 1, MPI_BYTE, MPI_SUM, window),
            MPI_Fetch_and_op(&step, old.data(), MPI_BYTE, next(), place, MPI_SUM, window),
            MPI_Raccumulate(&step, 1, MPI_BYTE, next(), place, 1, MPI_BYTE, MPI_MAX, window,
                            requests.data()),
            MPI_Get_accumulate(&step, 1, MPI_BYTE, &old[1], 1, MPI_BYTE, next(), place, 1, MPI_BYTE,
                               MPI_SUM, window),
            MPI_Rget_accumulate(&step, 1, MPI_BYTE, &old[2], 1, MPI_BYTE, next(), place, 1,
                                MPI_BYTE, MPI_PROD, window, &requests[1])};
        CHECK(std::ranges::count(codes, MPI_SUCCESS) == std::ssize(codes));
        MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
        MPI_Win_unlock_all(window);
        MPI_Barrier(world);
        CHECK(old[0] == 100 && old[1] == 200 && old[2] == 44 && window.data[0] == 4400 % 256);
    });
}

int main(int argc, char** argv) {
    return run_case(argc, argv);
}
