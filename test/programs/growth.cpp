// Many objects of a kind at once, in a world of one. Usage: growth CASE COUNT [measure]
#include "check.h"
#include "instruction_count.h"

#include <algorithm>
#include <array>

namespace {

int count() {
    return std::stoi(arguments.at(0));
}

/// Takes `step(index)` for each object. To measure, it prints the instructions of a step half way
/// through: the median of a few, since one of them may pay for a table's growth.
template <typename Step> void for_each(const char* name, Step step) {
    constexpr int samples = 3;
    std::vector<int64_t> costs;
    for (int index = 0, end = count(); index < end; index++) {
        if (arguments.size() > 1 && index >= end / 2 && costs.size() < samples) {
            costs.push_back(instructions_of([&] { step(index); }));
        } else {
            step(index);
        }
    }
    if (!costs.empty()) {
        std::ranges::sort(costs);
        std::printf("%s\t%ld\n", name, costs[samples / 2]);
    }
}

/// Makes them all, and then frees the oldest first.
template <typename Handle, typename Make> void make_and_free(Make make, int (*free)(Handle*)) {
    std::vector<Handle> handles(count());
    for_each("make", [&](int index) { make(&handles[index]); });
    for_each("free", [&](int index) { free(&handles[index]); });
    CHECK(std::ranges::count(handles, handles[0]) == count());
}

} // namespace

CASE(attributes) {
    std::vector<int> keys(count());
    for_each("set", [&](int index) {
        MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &keys[index], nullptr);
        MPI_Comm_set_attr(world, keys[index], &keys[index]);
    });
    MPI_Comm copy;
    MPI_Comm_dup(world, &copy);
    for_each("get", [&](int index) {
        int* value = nullptr;
        int found = 0;
        MPI_Comm_get_attr(copy, keys[index], &value, &found);
        CHECK(found && value == &keys[index]);
    });
    for_each("delete", [&](int index) {
        MPI_Comm_delete_attr(world, keys[index]);
        MPI_Comm_free_keyval(&keys[index]);
    });
    MPI_Comm_free(&copy);
}

CASE(info_keys) {
    MPI_Info info;
    MPI_Info_create(&info);
    for_each("set", [&](int index) { MPI_Info_set(info, std::to_string(index).c_str(), "v"); });
    std::array<char, MPI_MAX_INFO_KEY> key{};
    for_each("get", [&](int index) {
        int length = 0;
        int found = 0;
        MPI_Info_get_nthkey(info, index, key.data());
        MPI_Info_get_valuelen(info, key.data(), &length, &found);
        CHECK(key.data() == std::to_string(index) && found && length == 1);
    });
    for_each("delete", [&](int index) { MPI_Info_delete(info, std::to_string(index).c_str()); });
}

CASE(communicators) {
    make_and_free([](MPI_Comm* comm) { MPI_Comm_dup(world, comm); }, MPI_Comm_free);
}

CASE(groups) {
    make_and_free([](MPI_Group* group) { MPI_Comm_group(world, group); }, MPI_Group_free);
}

CASE(datatypes) {
    auto make = [](MPI_Datatype* type) {
        MPI_Type_vector(2, 1, 2, MPI_INT, type);
        MPI_Type_commit(type);
    };
    make_and_free(make, MPI_Type_free);
}

CASE(windows) {
    make_and_free([](MPI_Win* window) { MPI_Win_create_dynamic(MPI_INFO_NULL, world, window); },
                  MPI_Win_free);
}

CASE(data_representations) {
    auto extent = [](MPI_Datatype, MPI_Aint*, void*) { return MPI_SUCCESS; };
    for_each("register", [&](int index) {
        CHECK(MPI_Register_datarep(std::to_string(index).c_str(), MPI_CONVERSION_FN_NULL,
                                   MPI_CONVERSION_FN_NULL, extent, nullptr) == MPI_SUCCESS);
    });
}

CASE(requests_that_waitany_takes_one_by_one) {
    std::vector<MPI_Request> requests(count());
    for_each("start", [&](int index) {
        MPI_Irecv(nullptr, 0, MPI_INT, MPI_PROC_NULL, 0, world, &requests[index]);
    });
    const int length = count();
    for_each("wait", [&](int) {
        int found = MPI_UNDEFINED;
        MPI_Waitany(length, requests.data(), &found, MPI_STATUS_IGNORE);
        CHECK(found != MPI_UNDEFINED);
    });
    CHECK(std::ranges::count(requests, MPI_REQUEST_NULL) == length);
}

CASE(requests_that_testall_polls) {
    std::vector<MPI_Request> requests(count());
    for (MPI_Request& request : requests) {
        MPI_Grequest_start(nullptr, nullptr, nullptr, nullptr, &request);
    }
    const int length = count();
    for_each("test", [&](int index) {
        int is_done = 0;
        MPI_Grequest_complete(requests[index]);
        MPI_Testall(length, requests.data(), &is_done, MPI_STATUSES_IGNORE);
        CHECK(is_done == (index == length - 1));
    });
}

/// The messages are too long to leave before their receives, so the buffer stays full.
CASE(buffered_sends) {
    std::array<int, 2'100> message{};
    std::vector<char> buffer(count() * (sizeof message + MPI_BSEND_OVERHEAD));
    MPI_Buffer_attach(buffer.data(), static_cast<int>(buffer.size()));
    auto send = [&](int index) {
        message[0] = index;
        MPI_Bsend(message.data(), sizeof message, MPI_BYTE, 0, 0, world);
    };
    auto receive = [&](int index) {
        MPI_Recv(message.data(), sizeof message, MPI_BYTE, 0, 0, world, MPI_STATUS_IGNORE);
        CHECK(message[0] == index);
    };
    for_each("send", send);
    // Once this is through, all of them have reached the receiver's queue.
    MPI_Sendrecv_replace(nullptr, 0, MPI_INT, 0, 1, 0, 1, world, MPI_STATUS_IGNORE);
    for_each("receive and send", [&](int index) {
        receive(index);
        send(index);
    });
    for_each("receive", receive);
    void* address = nullptr;
    int length = 0;
    MPI_Buffer_detach(&address, &length);
}

CASE(adjacent_regions_of_a_window) {
    std::vector<int> cells(count(), -1);
    const std::vector<int> values = pattern(0, cells.size());
    MPI_Win window;
    MPI_Win_create_dynamic(MPI_INFO_NULL, world, &window);
    for_each("attach", [&](int index) { MPI_Win_attach(window, &cells[index], sizeof(int)); });
    MPI_Win_lock_all(0, window);
    for_each("put", [&](int index) {
        MPI_Put(&values[index], 1, MPI_INT, 0, reinterpret_cast<MPI_Aint>(&cells[index]), 1,
                MPI_INT, window);
        MPI_Win_flush(0, window);
    });
    MPI_Win_unlock_all(window);
    CHECK(cells == values);
    for_each("detach", [&](int index) { MPI_Win_detach(window, &cells[index]); });
    MPI_Win_free(&window);
}

int main(int argc, char** argv) {
    return run_case(argc, argv);
}
