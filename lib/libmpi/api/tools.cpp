// The tool interface's variables, which are all in one category and bound to no object.
#include "libmpi/api/tools.h"

#include <numeric>

namespace barempi::mpi::api {
namespace tools {
namespace {

using Value = unsigned long long;

struct Constant : Named {
    Value value;
};

constexpr std::array constants{
    Constant{{"largest_message", "The most bytes that a message can have"}, largest_message},
    Constant{{"eager_limit_between_nodes",
              "The most bytes that go to another node without a rendezvous"},
             FlowControl::largest_remote_eager},
    Constant{{"unexpected_budget",
              "The bytes of unexpected messages beyond which senders are throttled"},
             UnexpectedStore::budget},
};

struct Variable : Named {
    int var_class;
    Value (*measure)(Instance&);

    bool is_counter() const { return var_class == MPI_T_PVAR_CLASS_COUNTER; }
    Value now() const { return active_instance ? measure(*active_instance) : 0; }
};

Value count_posted(Instance& state) {
    const Matcher& matcher = state.engine.receiver.matcher();
    Value count = matcher.count_posted(nullptr);
    state.engine.peers.for_each(
        [&](const Peer& peer) { count += matcher.count_posted(&peer.queues); });
    return count;
}

Value count_resent(Instance& state) {
    return state.launcher.is_available()
               ? state.launcher.call_proxy(channel::SystemRequest::Kind::count_resent, 0)
               : 0;
}

constexpr std::array variables{
    Variable{{"posted_receives", "Receives that have not matched yet"},
             MPI_T_PVAR_CLASS_LEVEL,
             count_posted},
    Variable{{"unexpected_messages", "Messages that no receive has matched yet"},
             MPI_T_PVAR_CLASS_LEVEL,
             [](Instance& state) -> Value {
                 return state.engine.receiver.matcher().count_unexpected();
             }},
    Variable{{"unexpected_bytes", "The memory that unexpected messages take"},
             MPI_T_PVAR_CLASS_LEVEL,
             [](Instance& state) -> Value { return state.engine.flow_control.unexpected_bytes(); }},
    Variable{
        {"resent_packets", "Packets that this node has had to send again to the job's other nodes"},
        MPI_T_PVAR_CLASS_COUNTER,
        count_resent},
};

constexpr std::array categories{Named{"messages", "Queues, limits and links of messages"}};

/// A handle of a variable. A level is always running, and a counter only from its start.
struct Reading {
    const Variable* variable;
    Value counted = 0;
    std::optional<Value> started_at{};

    Value value() const {
        if (!variable->is_counter()) {
            return variable->now();
        }
        return counted + (started_at ? std::max(variable->now(), *started_at) - *started_at : 0);
    }
    void start() { started_at = started_at ? started_at : variable->now(); }
    void stop() {
        counted = value();
        started_at.reset();
    }
    void set(Value value) {
        counted = value;
        started_at = started_at ? std::optional(variable->now()) : std::nullopt;
    }
};

using Readings = Objects<MPI_T_pvar_handle, Reading, MPI_T_ERR_INVALID_HANDLE>;

struct State {
    std::recursive_mutex lock;
    unsigned users = 0;
    Objects<MPI_T_cvar_handle, const Constant*, MPI_T_ERR_INVALID_HANDLE> constants;
    Objects<MPI_T_pvar_session, Readings, MPI_T_ERR_INVALID_SESSION> sessions;
};

State& state() {
    static State& all = *new State; // A program's own destructors may still use it.
    return all;
}

Reading& counter_of(MPI_T_pvar_session session, MPI_T_pvar_handle handle, int refusal) {
    Reading& reading = state().sessions.of(session).of(handle);
    require(reading.variable->is_counter(), refusal);
    return reading;
}

int change_counters(MPI_T_pvar_session session, MPI_T_pvar_handle handle, int refusal,
                    FunctionRef<void(Reading&)> change) {
    return run([&] {
        if (handle != MPI_T_PVAR_ALL_HANDLES) {
            change(counter_of(session, handle, refusal));
            return;
        }
        for (auto& [each, reading] : state().sessions.of(session)) {
            reading.variable->is_counter() ? change(reading) : void();
        }
    });
}

int give_count(int* count, size_t value) {
    return run([&] { REQUIRED(count) = static_cast<int>(value); });
}

int list_category(int cat_index, int len, int* indices, size_t count) {
    return run([&] {
        row_at(categories, cat_index);
        const auto room = ARRAY(indices, std::min<int64_t>(len, static_cast<int64_t>(count)));
        std::iota(room.begin(), room.end(), 0);
    });
}

} // namespace

std::recursive_mutex& lock() {
    return state().lock;
}

bool is_initialized() {
    return state().users > 0;
}

int run(FunctionRef<void()> body) try {
    const std::lock_guard holding(lock());
    require(is_initialized(), MPI_T_ERR_NOT_INITIALIZED);
    const ApiGuard guard("the tool interface", ApiGuard::is_unprofiled);
    body();
    return MPI_SUCCESS;
} catch (...) {
    const int code = current_error().code;
    return code >= MPI_T_ERR_CANNOT_INIT ? code
           : code == MPI_ERR_NO_MEM      ? MPI_T_ERR_MEMORY
                                         : MPI_T_ERR_INVALID;
}

void give_string(std::string_view text, char* out, int* length) {
    if (length) {
        *length = 1 + (out && *length > 0 ? give_text(text, out, *length - 1)
                                          : static_cast<int>(text.size()));
    }
}

} // namespace tools

namespace {

using namespace tools;

int MPI_T_init_thread(int required, int* provided) {
    if (!provided) {
        return MPI_T_ERR_INVALID;
    }
    const std::lock_guard holding(lock());
    *provided = std::clamp(required, MPI_THREAD_SINGLE, MPI_THREAD_MULTIPLE);
    state().users++;
    return MPI_SUCCESS;
}

int MPI_T_finalize() {
    return run([] {
        if (--state().users == 0) {
            state().sessions.clear();
            state().constants.clear();
            forget_registrations();
        }
    });
}

int MPI_T_enum_get_info(MPI_T_enum enumtype, int* num, char* name, int* name_len) {
    return run([&] {
        require(enumtype == event_enumeration(), MPI_T_ERR_INVALID_HANDLE);
        give_if_wanted(num, event_elements.size());
        give_string("message_elements", name, name_len);
    });
}

int MPI_T_enum_get_item(MPI_T_enum enumtype, int index, int* value, char* name, int* name_len) {
    return run([&] {
        require(enumtype == event_enumeration(), MPI_T_ERR_INVALID_HANDLE);
        give_string(row_at(event_elements, index), name, name_len);
        give_if_wanted(value, index);
    });
}

int MPI_T_cvar_get_num(int* num_cvar) {
    return give_count(num_cvar, constants.size());
}

int MPI_T_cvar_get_info(int cvar_index, char* name, int* name_len, int* verbosity,
                        MPI_Datatype* datatype, MPI_T_enum* enumtype, char* desc, int* desc_len,
                        int* bind, int* scope) {
    return run([&] {
        give_names(row_at(constants, cvar_index), name, name_len, desc, desc_len);
        give_if_wanted(verbosity, MPI_T_VERBOSITY_USER_BASIC);
        give_if_wanted(datatype, MPI_UNSIGNED_LONG_LONG);
        give_if_wanted(enumtype, MPI_T_ENUM_NULL);
        give_if_wanted(bind, MPI_T_BIND_NO_OBJECT);
        give_if_wanted(scope, MPI_T_SCOPE_CONSTANT);
    });
}

int MPI_T_cvar_get_index(const char* name, int* cvar_index) {
    return run([&] { REQUIRED(cvar_index) = index_of(constants, name); });
}

int MPI_T_cvar_handle_alloc(int cvar_index, void* /*obj_handle*/, MPI_T_cvar_handle* handle,
                            int* count) {
    return run([&] {
        const Constant& constant = row_at(constants, cvar_index);
        REQUIRED(count) = 1;
        MPI_T_cvar_handle& out = REQUIRED(handle);
        out = state().constants.add(&constant);
    });
}

int MPI_T_cvar_handle_free(MPI_T_cvar_handle* handle) {
    return run([&] {
        state().constants.remove(handle_at(handle));
        *handle = MPI_T_CVAR_HANDLE_NULL;
    });
}

int MPI_T_cvar_read(MPI_T_cvar_handle handle, void* buf) {
    return run(
        [&] { required(static_cast<Value*>(buf), "buf") = state().constants.of(handle)->value; });
}

int MPI_T_cvar_write(MPI_T_cvar_handle handle, const void* /*buf*/) {
    return run([&] {
        state().constants.of(handle);
        require(false, MPI_T_ERR_CVAR_SET_NEVER);
    });
}

int MPI_T_pvar_get_num(int* num_pvar) {
    return give_count(num_pvar, variables.size());
}

int MPI_T_pvar_get_info(int pvar_index, char* name, int* name_len, int* verbosity, int* var_class,
                        MPI_Datatype* datatype, MPI_T_enum* enumtype, char* desc, int* desc_len,
                        int* bind, int* readonly, int* continuous, int* atomic) {
    return run([&] {
        const Variable& variable = row_at(variables, pvar_index);
        give_names(variable, name, name_len, desc, desc_len);
        give_if_wanted(verbosity, MPI_T_VERBOSITY_USER_BASIC);
        give_if_wanted(var_class, variable.var_class);
        give_if_wanted(datatype, MPI_UNSIGNED_LONG_LONG);
        give_if_wanted(enumtype, MPI_T_ENUM_NULL);
        give_if_wanted(bind, MPI_T_BIND_NO_OBJECT);
        give_if_wanted(readonly, !variable.is_counter());
        give_if_wanted(continuous, !variable.is_counter());
        give_if_wanted(atomic, variable.is_counter());
    });
}

int MPI_T_pvar_get_index(const char* name, int var_class, int* pvar_index) {
    return run([&] {
        const int index = index_of(variables, name);
        require(variables[index].var_class == var_class, MPI_T_ERR_INVALID_NAME);
        REQUIRED(pvar_index) = index;
    });
}

int MPI_T_pvar_session_create(MPI_T_pvar_session* session) {
    return run([&] {
        MPI_T_pvar_session& out = REQUIRED(session);
        out = state().sessions.add({});
    });
}

int MPI_T_pvar_session_free(MPI_T_pvar_session* session) {
    return run([&] {
        state().sessions.remove(handle_at(session));
        *session = MPI_T_PVAR_SESSION_NULL;
    });
}

int MPI_T_pvar_handle_alloc(MPI_T_pvar_session session, int pvar_index, void* /*obj_handle*/,
                            MPI_T_pvar_handle* handle, int* count) {
    return run([&] {
        Readings& readings = state().sessions.of(session);
        const Variable& variable = row_at(variables, pvar_index);
        REQUIRED(count) = 1;
        MPI_T_pvar_handle& out = REQUIRED(handle);
        out = readings.add({&variable});
    });
}

int MPI_T_pvar_handle_free(MPI_T_pvar_session session, MPI_T_pvar_handle* handle) {
    return run([&] {
        state().sessions.of(session).remove(handle_at(handle));
        *handle = MPI_T_PVAR_HANDLE_NULL;
    });
}

int MPI_T_pvar_start(MPI_T_pvar_session session, MPI_T_pvar_handle handle) {
    return change_counters(session, handle, MPI_T_ERR_PVAR_NO_STARTSTOP,
                           [](Reading& each) { each.start(); });
}

int MPI_T_pvar_stop(MPI_T_pvar_session session, MPI_T_pvar_handle handle) {
    return change_counters(session, handle, MPI_T_ERR_PVAR_NO_STARTSTOP,
                           [](Reading& each) { each.stop(); });
}

int MPI_T_pvar_reset(MPI_T_pvar_session session, MPI_T_pvar_handle handle) {
    return change_counters(session, handle, MPI_T_ERR_PVAR_NO_WRITE,
                           [](Reading& each) { each.set(0); });
}

int MPI_T_pvar_read(MPI_T_pvar_session session, MPI_T_pvar_handle handle, void* buf) {
    return run([&] {
        required(static_cast<Value*>(buf), "buf") = state().sessions.of(session).of(handle).value();
    });
}

int MPI_T_pvar_write(MPI_T_pvar_session session, MPI_T_pvar_handle handle, const void* buf) {
    return run([&] {
        counter_of(session, handle, MPI_T_ERR_PVAR_NO_WRITE)
            .set(required(static_cast<const Value*>(buf), "buf"));
    });
}

int MPI_T_pvar_readreset(MPI_T_pvar_session session, MPI_T_pvar_handle handle, void* buf) {
    return run([&] {
        Reading& reading = counter_of(session, handle, MPI_T_ERR_PVAR_NO_WRITE);
        Value& out = required(static_cast<Value*>(buf), "buf");
        out = reading.value();
        reading.counted -= out; // So nothing is lost that is counted meanwhile.
    });
}

int MPI_T_category_get_num(int* num_cat) {
    return give_count(num_cat, categories.size());
}

int MPI_T_category_changed(int* stamp) {
    return give_count(stamp, 0);
}

int MPI_T_category_get_info(int cat_index, char* name, int* name_len, char* desc, int* desc_len,
                            int* num_cvars, int* num_pvars, int* num_categories) {
    return run([&] {
        give_names(row_at(categories, cat_index), name, name_len, desc, desc_len);
        give_if_wanted(num_cvars, constants.size());
        give_if_wanted(num_pvars, variables.size());
        give_if_wanted(num_categories, 0);
    });
}

int MPI_T_category_get_index(const char* name, int* cat_index) {
    return run([&] { REQUIRED(cat_index) = index_of(categories, name); });
}

int MPI_T_category_get_cvars(int cat_index, int len, int* indices) {
    return list_category(cat_index, len, indices, constants.size());
}

int MPI_T_category_get_pvars(int cat_index, int len, int* indices) {
    return list_category(cat_index, len, indices, variables.size());
}

int MPI_T_category_get_categories(int cat_index, int len, int* indices) {
    return list_category(cat_index, len, indices, 0);
}

int MPI_T_category_get_num_events(int cat_index, int* num_events) {
    return run([&] {
        row_at(categories, cat_index);
        REQUIRED(num_events) = event_types.size();
    });
}

int MPI_T_category_get_events(int cat_index, int len, int* indices) {
    return list_category(cat_index, len, indices, event_types.size());
}

} // namespace
} // namespace barempi::mpi::api

#include "entry_points/tools.inc"
