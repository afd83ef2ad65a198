// What the two files of the tool interface share. Its calls work before MPI_Init too, and never go
// to an error handler.
#pragma once

#include "libmpi/api/arguments.h"

namespace barempi::mpi::api::tools {

/// It is recursive because the callback of an event may call the interface.
std::recursive_mutex& lock();
bool is_initialized();

/// Runs the body of a call, which returns nothing or throws the call's result.
int run(FunctionRef<void()> body);
inline void require(bool holds, int code) {
    if (!holds) {
        fail(code, "%s", describe_error(code));
    }
}

struct Named {
    const char* name;
    const char* description;
};

template <typename Table> const auto& row_at(const Table& table, int index) {
    require(static_cast<size_t>(index) < table.size(), MPI_T_ERR_INVALID_INDEX);
    return table[index];
}

template <typename Table> int index_of(const Table& table, const char* name) {
    const auto* found = std::ranges::find(table, std::string_view(&REQUIRED(name)), &Named::name);
    require(found != table.end(), MPI_T_ERR_INVALID_NAME);
    return static_cast<int>(found - table.begin());
}

// A program passes a null pointer for each result that it does not want.

template <typename T> void give_if_wanted(T* place, std::type_identity_t<T> value) {
    if (place) {
        *place = value;
    }
}
void give_string(std::string_view text, char* out, int* length);
inline void give_names(const Named& row, char* name, int* name_len, char* desc, int* desc_len) {
    give_string(row.name, name, name_len);
    give_string(row.description, desc, desc_len);
}

/// Objects by handle. No handle is used twice, and none is one of the predefined.
template <typename Handle, typename Object, int Invalid> struct Objects : std::map<Handle, Object> {
    Handle add(Object object) {
        const auto handle = reinterpret_cast<Handle>(++last_);
        this->emplace(handle, std::move(object));
        return handle;
    }
    Object& of(Handle handle) {
        require(this->contains(handle), Invalid);
        return this->at(handle);
    }
    void remove(Handle handle) { require(this->erase(handle) > 0, Invalid); }

  private:
    uintptr_t last_ = 1;
};

constexpr std::array event_types{
    Named{"unexpected_message_arrived", "A message has arrived before its receive"},
    Named{"unexpected_message_received", "A receive has matched such a message"},
};
/// The elements of each event, which are the one enumeration.
constexpr std::array event_elements{"source", "tag", "bytes"};
inline MPI_T_enum event_enumeration() {
    return reinterpret_cast<MPI_T_enum>(1);
}
void forget_registrations();

} // namespace barempi::mpi::api::tools
