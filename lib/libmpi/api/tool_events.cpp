// The tool interface's events. The engine only queues them. Their callbacks run at the end of the
// program's MPI call, one at a time, and so may do anything.
#include "libmpi/api/tools.h"

namespace barempi::mpi::api {
namespace tools {
namespace {

constexpr std::array sources{Named{"node_clock", "The clock of MPI_Wtime, in nanoseconds"}};

struct Event {
    struct Elements {
        int source;
        int tag;
        MPI_Count bytes;
    };

    size_t type;
    Nanoseconds time;
    Elements elements;
};

struct ElementPlace {
    MPI_Datatype type;
    size_t offset;
    size_t size;
};

std::array<ElementPlace, event_elements.size()> element_places() {
    return {{{MPI_INT, offsetof(Event::Elements, source), sizeof(int)},
             {MPI_INT, offsetof(Event::Elements, tag), sizeof(int)},
             {MPI_COUNT, offsetof(Event::Elements, bytes), sizeof(MPI_Count)}}};
}

struct Registration {
    struct Callback {
        MPI_T_event_cb_function* function;
        void* user_data;
    };

    size_t type;
    /// By what they can bear. The one that asks the least is called.
    std::map<MPI_T_cb_safety, Callback> callbacks{};
    MPI_T_event_dropped_cb_function* on_dropped = nullptr;
};

class EventQueue final : public Tool {
  public:
    void note(MessageObserver::Event type, const UnexpectedMessage& message) noexcept override;
    void after_call() noexcept override;

    Objects<MPI_T_event_registration, Registration, MPI_T_ERR_INVALID_HANDLE> registrations;
    const tools::Event* current = nullptr; ///< That which a callback is running for.

  private:
    static constexpr size_t capacity = 4096;

    struct Batch {
        std::vector<tools::Event> events;
        std::array<MPI_Count, event_types.size()> dropped{};
    };

    /// A callback may free any registration, so this looks each one up anew.
    template <typename Call> void for_each_registration(size_t type, Call call) {
        for (auto each = registrations.begin(); each != registrations.end();) {
            MPI_T_event_registration handle = each->first;
            if (const Registration& found = each->second;
                found.type == type && !found.callbacks.empty()) {
                call(handle, found, found.callbacks.begin()->second);
            }
            each = registrations.upper_bound(handle);
        }
    }

    std::mutex batch_lock_;
    Batch batch_;
    bool is_delivering_ = false;
};

void EventQueue::note(MessageObserver::Event type, const UnexpectedMessage& message) noexcept {
    if (message.envelope.kind() != ContextKind::program) {
        return;
    }
    const std::lock_guard holding(batch_lock_);
    const auto index = static_cast<size_t>(type);
    try {
        if (batch_.events.size() < capacity) {
            batch_.events.push_back({index,
                                     sys::now(),
                                     {message.envelope.source, message.envelope.tag,
                                      static_cast<MPI_Count>(message.rts.size)}});
            return;
        }
    } catch (const std::bad_alloc&) { // It counts as dropped too.
    }
    batch_.dropped[index]++;
}

/// A thread that finds another in the interface leaves the events to the end of that one's call.
void EventQueue::after_call() noexcept {
    const std::unique_lock holding(lock(), std::try_to_lock);
    if (!holding || std::exchange(is_delivering_, true)) {
        return;
    }
    const Batch batch = (std::lock_guard(batch_lock_), std::exchange(batch_, {}));
    for (const tools::Event& event : batch.events) {
        current = &event;
        auto* instance = reinterpret_cast<MPI_T_event_instance>(address_of(current));
        for_each_registration(event.type, [&](auto handle, auto& /*registration*/, auto callback) {
            callback.function(instance, handle, MPI_T_CB_REQUIRE_NONE, callback.user_data);
        });
    }
    current = nullptr;
    for (size_t type = 0; type < event_types.size(); type++) {
        for_each_registration(type, [&](auto handle, auto& registration, auto callback) {
            if (batch.dropped[type] > 0 && registration.on_dropped) {
                registration.on_dropped(batch.dropped[type], handle, 0, MPI_T_CB_REQUIRE_NONE,
                                        callback.user_data);
            }
        });
    }
    is_delivering_ = false;
}

EventQueue& queue() {
    static EventQueue& only = *new EventQueue;
    return only;
}

const Event& event_of(MPI_T_event_instance instance) {
    require(queue().current && address_of(queue().current) == address_of(instance),
            MPI_T_ERR_INVALID_HANDLE);
    return *queue().current;
}

Registration& registration_of(MPI_T_event_registration handle,
                              MPI_T_cb_safety safety = MPI_T_CB_REQUIRE_NONE) {
    Registration& registration = queue().registrations.of(handle);
    require(safety == MPI_T_CB_REQUIRE_NONE || safety == MPI_T_CB_REQUIRE_MPI_RESTRICTED ||
                safety == MPI_T_CB_REQUIRE_THREAD_SAFE ||
                safety == MPI_T_CB_REQUIRE_ASYNC_SIGNAL_SAFE,
            MPI_T_ERR_INVALID);
    return registration;
}

void give_no_hints(MPI_Info* info) {
    if (info) {
        *info = publish(Hints{});
    }
}

} // namespace

void forget_registrations() {
    queue().registrations.clear();
    set_tool(nullptr);
}

} // namespace tools

namespace {

using namespace tools;

int MPI_T_source_get_num(int* num_sources) {
    return run([&] { REQUIRED(num_sources) = sources.size(); });
}

int MPI_T_source_get_info(int source_index, char* name, int* name_len, char* desc, int* desc_len,
                          MPI_T_source_order* ordering, MPI_Count* ticks_per_second,
                          MPI_Count* max_ticks, MPI_Info* info) {
    return run([&] {
        give_names(row_at(sources, source_index), name, name_len, desc, desc_len);
        give_if_wanted(ordering, MPI_T_SOURCE_ORDERED);
        give_if_wanted(ticks_per_second, second);
        give_if_wanted(max_ticks, INT64_MAX);
        give_no_hints(info);
    });
}

int MPI_T_source_get_timestamp(int source_index, MPI_Count* timestamp) {
    return run([&] {
        row_at(sources, source_index);
        REQUIRED(timestamp) = static_cast<MPI_Count>(sys::now());
    });
}

int MPI_T_event_get_num(int* num_events) {
    return run([&] { REQUIRED(num_events) = event_types.size(); });
}

int MPI_T_event_get_info(int event_index, char* name, int* name_len, int* verbosity,
                         MPI_Datatype* datatypes, MPI_Aint* displacements, int* num_elements,
                         MPI_T_enum* enumtype, MPI_Info* info, char* desc, int* desc_len,
                         int* bind) {
    return run([&] {
        give_names(row_at(event_types, event_index), name, name_len, desc, desc_len);
        for (int index = 0; const ElementPlace& place : element_places()) {
            if (num_elements && index < *num_elements) {
                give_if_wanted(datatypes ? datatypes + index : nullptr, place.type);
                give_if_wanted(displacements ? displacements + index : nullptr,
                               static_cast<MPI_Aint>(place.offset));
            }
            index++;
        }
        give_if_wanted(num_elements, event_elements.size());
        give_if_wanted(verbosity, MPI_T_VERBOSITY_USER_BASIC);
        give_if_wanted(enumtype, event_enumeration());
        give_if_wanted(bind, MPI_T_BIND_NO_OBJECT);
        give_no_hints(info);
    });
}

int MPI_T_event_get_index(const char* name, int* event_index) {
    return run([&] { REQUIRED(event_index) = index_of(event_types, name); });
}

int MPI_T_event_handle_alloc(int event_index, void* /*obj_handle*/, MPI_Info info,
                             MPI_T_event_registration* event_registration) {
    return run([&] {
        row_at(event_types, event_index);
        check_info(info);
        MPI_T_event_registration& out = REQUIRED(event_registration);
        out = queue().registrations.add({static_cast<size_t>(event_index)});
        set_tool(&queue());
    });
}

int MPI_T_event_handle_free(MPI_T_event_registration event_registration, void* user_data,
                            MPI_T_event_free_cb_function* free_cb_function) {
    const int code = run([&] {
        queue().registrations.remove(event_registration);
        if (queue().registrations.empty()) {
            set_tool(nullptr);
        }
    });
    if (code == MPI_SUCCESS && free_cb_function) {
        free_cb_function(event_registration, MPI_T_CB_REQUIRE_NONE, user_data);
    }
    return code;
}

int MPI_T_event_register_callback(MPI_T_event_registration event_registration,
                                  MPI_T_cb_safety cb_safety, MPI_Info info, void* user_data,
                                  MPI_T_event_cb_function* function) {
    return run([&] {
        auto& callbacks = registration_of(event_registration, cb_safety).callbacks;
        check_info(info);
        function ? (void)(callbacks[cb_safety] = {function, user_data})
                 : (void)callbacks.erase(cb_safety);
    });
}

/// No hint changes how events work.
int MPI_T_event_callback_set_info(MPI_T_event_registration event_registration,
                                  MPI_T_cb_safety cb_safety, MPI_Info info) {
    return run([&] {
        registration_of(event_registration, cb_safety);
        check_info(info);
    });
}

int MPI_T_event_callback_get_info(MPI_T_event_registration event_registration,
                                  MPI_T_cb_safety cb_safety, MPI_Info* info_used) {
    return run([&] {
        registration_of(event_registration, cb_safety);
        give_no_hints(&REQUIRED(info_used));
    });
}

int MPI_T_event_handle_set_info(MPI_T_event_registration event_registration, MPI_Info info) {
    return api::MPI_T_event_callback_set_info(event_registration, MPI_T_CB_REQUIRE_NONE, info);
}

int MPI_T_event_handle_get_info(MPI_T_event_registration event_registration, MPI_Info* info_used) {
    return api::MPI_T_event_callback_get_info(event_registration, MPI_T_CB_REQUIRE_NONE, info_used);
}

int MPI_T_event_set_dropped_handler(MPI_T_event_registration event_registration,
                                    MPI_T_event_dropped_cb_function* function) {
    return run([&] { registration_of(event_registration).on_dropped = function; });
}

int MPI_T_event_read(MPI_T_event_instance event_instance, int element_index, void* buffer) {
    return run([&] {
        const Bytes all = bytes_of(event_of(event_instance).elements);
        const ElementPlace place = row_at(element_places(), element_index);
        put(array_of(static_cast<std::byte*>(buffer), static_cast<int64_t>(place.size), "buffer"),
            all.subspan(place.offset, place.size));
    });
}

int MPI_T_event_copy(MPI_T_event_instance event_instance, void* buffer) {
    return run([&] {
        put(array_of(static_cast<std::byte*>(buffer), sizeof(Event::Elements), "buffer"),
            bytes_of(event_of(event_instance).elements));
    });
}

int MPI_T_event_get_timestamp(MPI_T_event_instance event_instance, MPI_Count* event_timestamp) {
    return run(
        [&] { REQUIRED(event_timestamp) = static_cast<MPI_Count>(event_of(event_instance).time); });
}

int MPI_T_event_get_source(MPI_T_event_instance event_instance, int* source_index) {
    return run([&] {
        event_of(event_instance);
        REQUIRED(source_index) = 0;
    });
}

} // namespace
} // namespace barempi::mpi::api

#include "entry_points/tool_events.inc"
