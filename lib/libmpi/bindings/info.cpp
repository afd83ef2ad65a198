// Info objects. They work before MPI_Init and after MPI_Finalize too.
#include "libmpi/bindings/binding.h"

#include <cerrno>

namespace barempi::mpi {
namespace {

auto& infos() {
    static auto& table = *new SharedHandles<MPI_Info, Info, HandleKind::info>;
    return table;
}

Info& environment() {
    static Info& info = *new Info{{"command", program_invocation_name},
                                  {"maxprocs", std::to_string(Attachment::get().world_size())},
                                  {"host", Attachment::get().facts().node_name.data()}};
    return info;
}

Info& info_of(MPI_Info handle) {
    Info* info = handle == MPI_INFO_ENV ? &environment() : infos().find(handle);
    if (!info) {
        fail(MPI_ERR_INFO, handle == MPI_INFO_NULL
                               ? "the info object is MPI_INFO_NULL"
                               : "the info object is not one, or has been freed");
    }
    return *info;
}

std::string_view checked_key(const char* key) {
    if (!key || *key == '\0' || std::strlen(key) >= MPI_MAX_INFO_KEY) {
        fail(MPI_ERR_INFO_KEY, "a key has 1 to %d characters", MPI_MAX_INFO_KEY - 1);
    }
    return key;
}

/// Sets `flag`, and calls `use(value)` if there is one.
template <typename Use>
int look_up(const char* function, MPI_Info info, const char* key, int* flag, Use use) {
    return guarded(function, [&] {
        const auto value = find_hint(info_of(info), checked_key(key));
        REQUIRED(flag) = value.has_value();
        if (value) {
            use(*value);
        }
    });
}

size_t checked_length(int length) {
    if (length < 0) {
        fail(MPI_ERR_ARG, "the length %d is negative", length);
    }
    return length;
}

} // namespace

const Info& hints_of(MPI_Info info) {
    static constinit const Info none;
    return info == MPI_INFO_NULL ? none : info_of(info);
}

std::optional<std::string> find_hint(const Info& info, std::string_view key) {
    const auto found = std::ranges::find(info, key, &Info::value_type::first);
    return found == info.end() ? std::nullopt : std::optional(found->second);
}

MPI_Info publish(Info info) {
    return infos().add(std::make_shared<Info>(std::move(info)));
}

} // namespace barempi::mpi

using namespace barempi::mpi;

BAREMPI_DEFINE(int, Info_create, (MPI_Info * info)) {
    return guarded(__func__, [&] { REQUIRED(info) = publish(Info{}); });
}

BAREMPI_DEFINE(int, Info_dup, (MPI_Info info, MPI_Info* newinfo)) {
    return guarded(__func__, [&] { REQUIRED(newinfo) = publish(info_of(info)); });
}

BAREMPI_DEFINE(int, Info_free, (MPI_Info * info)) {
    return guarded(__func__, [&] {
        if (&info_of(REQUIRED(info)) != infos().find(*info)) {
            fail(MPI_ERR_INFO, "MPI_INFO_ENV cannot be freed");
        }
        infos().remove(std::exchange(*info, MPI_INFO_NULL));
    });
}

BAREMPI_DEFINE(int, Info_set, (MPI_Info info, const char* key, const char* value)) {
    return guarded(__func__, [&] {
        Info& hints = info_of(info);
        const auto found = std::ranges::find(hints, checked_key(key), &Info::value_type::first);
        if (!value || std::strlen(value) > MPI_MAX_INFO_VAL) {
            fail(MPI_ERR_INFO_VALUE, "a value has at most %d characters", MPI_MAX_INFO_VAL);
        }
        (found == hints.end() ? hints.emplace_back() : *found) = {key, value};
    });
}

BAREMPI_DEFINE(int, Info_delete, (MPI_Info info, const char* key)) {
    return guarded(__func__, [&] {
        const std::string_view name = checked_key(key);
        if (std::erase_if(info_of(info), [&](auto& hint) { return hint.first == name; }) == 0) {
            fail(MPI_ERR_INFO_NOKEY, "the info object has no key \"%s\"", key);
        }
    });
}

BAREMPI_DEFINE(int, Info_get,
               (MPI_Info info, const char* key, int valuelen, char* value, int* flag)) {
    return look_up(__func__, info, key, flag,
                   [&](auto& text) { give_text(text, value, checked_length(valuelen)); });
}

BAREMPI_DEFINE(int, Info_get_string,
               (MPI_Info info, const char* key, int* buflen, char* value, int* flag)) {
    return look_up(__func__, info, key, flag, [&](auto& text) {
        if (checked_length(REQUIRED(buflen)) > 0) {
            give_text(text, value, *buflen - 1);
        }
        *buflen = static_cast<int>(text.size() + 1);
    });
}

BAREMPI_DEFINE(int, Info_get_valuelen, (MPI_Info info, const char* key, int* valuelen, int* flag)) {
    return look_up(__func__, info, key, flag,
                   [&](auto& text) { REQUIRED(valuelen) = static_cast<int>(text.size()); });
}

BAREMPI_DEFINE(int, Info_get_nkeys, (MPI_Info info, int* nkeys)) {
    return guarded(__func__, [&] { REQUIRED(nkeys) = static_cast<int>(info_of(info).size()); });
}

BAREMPI_DEFINE(int, Info_get_nthkey, (MPI_Info info, int n, char* key)) {
    return guarded(__func__, [&] {
        const Info& hints = info_of(info);
        if (static_cast<size_t>(n) >= hints.size()) {
            fail(MPI_ERR_ARG, "there is no key number %d among %zu", n, hints.size());
        }
        give_text(hints[n].first, key, MPI_MAX_INFO_KEY - 1);
    });
}
