// The tool interface's variables and events.
#include "check.h"

#include <array>

namespace {

using Value = unsigned long long;

void begin_tools() {
    int level = 0;
    CHECK(MPI_T_init_thread(MPI_THREAD_SINGLE, &level) == MPI_SUCCESS);
}

struct Variable {
    Variable(const char* name, int var_class) {
        int index = -1;
        CHECK(MPI_T_pvar_get_index(name, var_class, &index) == MPI_SUCCESS);
        MPI_T_pvar_session_create(&session);
        MPI_T_pvar_handle_alloc(session, index, nullptr, &handle, &index);
    }
    Value read() const {
        Value value = 99;
        CHECK(MPI_T_pvar_read(session, handle, &value) == MPI_SUCCESS);
        return value;
    }

    MPI_T_pvar_session session = MPI_T_PVAR_SESSION_NULL;
    MPI_T_pvar_handle handle = MPI_T_PVAR_HANDLE_NULL;
};

void send_to_self(int tag) {
    MPI_Send(&rank, 1, MPI_INT, 0, tag, MPI_COMM_SELF);
    MPI_Probe(0, tag, MPI_COMM_SELF, MPI_STATUS_IGNORE);
}

void receive_from_self(int tag) {
    int value = 0;
    MPI_Recv(&value, 1, MPI_INT, 0, tag, MPI_COMM_SELF, MPI_STATUS_IGNORE);
}

struct Log {
    std::vector<int> tags;
    MPI_Count last_time = 0;
    MPI_Count dropped = 0;
    bool is_freed = false;
};

void note_event(MPI_T_event_instance event, MPI_T_event_registration /*registration*/,
                MPI_T_cb_safety safety, void* data) {
    Log& log = *static_cast<Log*>(data);
    struct {
        int source, tag;
        MPI_Count bytes;
    } all{};
    int source = -1;
    MPI_T_event_copy(event, &all);
    MPI_T_event_read(event, 1, &log.tags.emplace_back());
    MPI_T_event_get_timestamp(event, &log.last_time);
    MPI_T_event_get_source(event, &source);
    CHECK(safety == MPI_T_CB_REQUIRE_NONE && source == 0 && all.tag == log.tags.back() &&
          all.bytes == 4);
    CHECK(MPI_Barrier(MPI_COMM_SELF) == MPI_SUCCESS);
}

MPI_T_event_registration register_for(const char* name, Log& log) {
    int index = -1;
    CHECK(MPI_T_event_get_index(name, &index) == MPI_SUCCESS);
    MPI_T_event_registration registration = nullptr;
    MPI_T_event_handle_alloc(index, nullptr, MPI_INFO_NULL, &registration);
    MPI_T_event_register_callback(registration, MPI_T_CB_REQUIRE_THREAD_SAFE, MPI_INFO_NULL, &log,
                                  note_event);
    return registration;
}

} // namespace

CASE(variables_show_the_queues) {
    begin_tools();
    const Variable posted("posted_receives", MPI_T_PVAR_CLASS_LEVEL);
    const Variable unexpected("unexpected_messages", MPI_T_PVAR_CLASS_LEVEL);
    const Variable bytes("unexpected_bytes", MPI_T_PVAR_CLASS_LEVEL);
    MPI_Request requests[2];
    MPI_Irecv(nullptr, 0, MPI_INT, 0, 9, MPI_COMM_SELF, &requests[0]);
    MPI_Irecv(nullptr, 0, MPI_INT, MPI_ANY_SOURCE, 9, MPI_COMM_SELF, &requests[1]);
    send_to_self(1);
    CHECK(posted.read() == 2 && unexpected.read() == 1 && bytes.read() > 4);
    receive_from_self(1);
    for (MPI_Request& request : requests) {
        MPI_Cancel(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    CHECK(posted.read() == 0 && unexpected.read() == 0 && bytes.read() == 0);
    CHECK(MPI_T_pvar_start(posted.session, posted.handle) == MPI_T_ERR_PVAR_NO_STARTSTOP);
    CHECK(MPI_T_pvar_reset(posted.session, posted.handle) == MPI_T_ERR_PVAR_NO_WRITE);
}

CASE(a_counter_can_be_written_and_a_constant_cannot) {
    begin_tools();
    Variable resent("resent_packets", MPI_T_PVAR_CLASS_COUNTER);
    Value value = 7;
    MPI_T_pvar_write(resent.session, resent.handle, &value);
    CHECK(MPI_T_pvar_readreset(resent.session, resent.handle, &value) == MPI_SUCCESS &&
          value == 7 && resent.read() == 0);
    CHECK(MPI_T_pvar_handle_free(resent.session, &resent.handle) == MPI_SUCCESS);
    CHECK(MPI_T_pvar_read(resent.session, resent.handle, &value) == MPI_T_ERR_INVALID_HANDLE);
    int index = -1;
    MPI_T_cvar_handle limit = MPI_T_CVAR_HANDLE_NULL;
    MPI_T_cvar_get_index("largest_message", &index);
    MPI_T_cvar_handle_alloc(index, nullptr, &limit, &index);
    CHECK(MPI_T_cvar_read(limit, &value) == MPI_SUCCESS && value == Value{16} << 30);
    CHECK(MPI_T_cvar_write(limit, &value) == MPI_T_ERR_CVAR_SET_NEVER &&
          MPI_T_cvar_handle_free(&limit) == MPI_SUCCESS);
}

CASE(variables_and_events_describe_themselves) {
    begin_tools();
    char name[8] = "";
    int length = sizeof name;
    int needed = 0;
    std::array<int, 4> numbers{};
    MPI_Datatype types[3];
    MPI_T_pvar_get_info(0, name, &length, &numbers[0], &numbers[1], types, nullptr, nullptr,
                        &needed, &numbers[2], &numbers[3], nullptr, nullptr);
    CHECK(std::string(name) == "posted_" && length == 8 && needed > 8 &&
          types[0] == MPI_UNSIGNED_LONG_LONG);
    CHECK((numbers == std::array<int, 4>{MPI_T_VERBOSITY_USER_BASIC, MPI_T_PVAR_CLASS_LEVEL,
                                         MPI_T_BIND_NO_OBJECT, 1}));
    MPI_T_cvar_get_info(0, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr,
                        &needed);
    CHECK(needed == MPI_T_SCOPE_CONSTANT);
    CHECK(MPI_T_event_get_num(&needed) == MPI_SUCCESS && needed == 2);
    CHECK(MPI_T_category_get_num_events(0, &needed) == MPI_SUCCESS && needed == 2);
    CHECK(MPI_T_category_get_events(0, 4, numbers.data()) == MPI_SUCCESS && numbers[1] == 1);
    MPI_Aint places[3];
    MPI_T_enum elements = MPI_T_ENUM_NULL;
    needed = 3;
    MPI_T_event_get_info(1, nullptr, nullptr, nullptr, types, places, &needed, &elements, nullptr,
                         nullptr, nullptr, nullptr);
    CHECK(needed == 3 && types[2] == MPI_COUNT && places[2] == 8);
    CHECK(MPI_T_enum_get_item(elements, 1, &needed, name, &length) == MPI_SUCCESS &&
          std::string(name) == "tag");
    CHECK(MPI_T_source_get_num(&needed) == MPI_SUCCESS && needed == 1);
    MPI_T_source_order order{};
    MPI_Count ticks = 0;
    MPI_T_source_get_info(0, nullptr, nullptr, nullptr, nullptr, &order, &ticks, nullptr, nullptr);
    CHECK(order == MPI_T_SOURCE_ORDERED && ticks == 1'000'000'000);
    CHECK(MPI_T_source_get_timestamp(1, &ticks) == MPI_T_ERR_INVALID_INDEX);
}

CASE(events_tell_of_unexpected_messages) {
    begin_tools();
    Log arrivals;
    Log receives;
    auto* arrived = register_for("unexpected_message_arrived", arrivals);
    auto* received = register_for("unexpected_message_received", receives);
    MPI_Count before = 0;
    MPI_T_source_get_timestamp(0, &before);
    send_to_self(5);
    CHECK(arrivals.tags == std::vector{5} && arrivals.last_time >= before && receives.tags.empty());
    receive_from_self(5);
    CHECK(receives.tags == std::vector{5});

    MPI_Info info = MPI_INFO_NULL;
    CHECK(MPI_T_event_handle_get_info(arrived, &info) == MPI_SUCCESS &&
          MPI_T_event_handle_set_info(arrived, info) == MPI_SUCCESS);
    CHECK(MPI_T_event_callback_get_info(arrived, MPI_T_CB_REQUIRE_NONE, &info) == MPI_SUCCESS);
    CHECK(MPI_T_event_callback_set_info(arrived, MPI_T_CB_REQUIRE_NONE, info) == MPI_SUCCESS);
    MPI_T_event_handle_free(arrived, &arrivals,
                            [](auto, auto, void* log) { static_cast<Log*>(log)->is_freed = true; });
    CHECK(arrivals.is_freed &&
          MPI_T_event_handle_free(arrived, nullptr, nullptr) == MPI_T_ERR_INVALID_HANDLE);

    // One call receives more than can be queued.
    MPI_T_event_set_dropped_handler(received, [](MPI_Count count, auto, int, auto, void* log) {
        static_cast<Log*>(log)->dropped += count;
    });
    std::vector<MPI_Request> requests(5'000);
    for (MPI_Request& request : requests) {
        MPI_Send(&rank, 1, MPI_INT, 0, 6, MPI_COMM_SELF);
        MPI_Recv_init(&before, 1, MPI_INT, 0, 6, MPI_COMM_SELF, &request);
    }
    send_to_self(7);
    MPI_Startall(5'000, requests.data());
    CHECK(arrivals.tags.size() == 1 && receives.dropped > 0 &&
          std::ssize(receives.tags) + receives.dropped == 5'001);
    CHECK(MPI_T_finalize() == MPI_SUCCESS);
}

PART(print_resent_packets) {
    begin_tools();
    const Variable resent("resent_packets", MPI_T_PVAR_CLASS_COUNTER);
    MPI_T_pvar_start(resent.session, resent.handle);
    std::vector<int> data(100'000);
    MPI_Allreduce(MPI_IN_PLACE, data.data(), 100'000, MPI_INT, MPI_SUM, world);
    MPI_T_pvar_stop(resent.session, MPI_T_PVAR_ALL_HANDLES);
    std::printf("%llu\n", resent.read());
}

int main(int argc, char** argv) {
    return run_case(argc, argv);
}
