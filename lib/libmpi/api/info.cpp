// Info objects. They work before MPI_Init and after MPI_Finalize too.
#include "libmpi/api/arguments.h"

#include <cerrno>

namespace barempi::mpi::api {
namespace {

auto& infos() {
    static auto& table = *new SharedHandles<MPI_Info, Info, HandleKind::info>;
    return table;
}

constexpr std::pair memory_kinds{"mpi_memory_alloc_kinds", "mpi,system"};

Hints hints_of_launch() {
    const ProcessInfo& self = Attachment::get().info();
    return {{"command", program_invocation_name},
            {"maxprocs", std::to_string(self.world_size)},
            {"host", std::string(self.node_name)},
            memory_kinds};
}

Info& environment() {
    static Info& info = *new Info(hints_of_launch());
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
template <typename Use> void look_up(MPI_Info info, const char* key, int* flag, Use use) {
    const auto value = info_of(info).find(checked_key(key));
    REQUIRED(flag) = value.has_value();
    if (value) {
        use(*value);
    }
}

size_t checked_length(int length) {
    if (length < 0) {
        fail(MPI_ERR_ARG, "the length %d is negative", length);
    }
    return length;
}

} // namespace

void check_info(MPI_Info info) {
    if (info != MPI_INFO_NULL) {
        info_of(info);
    }
}

std::optional<std::string> find_hint(MPI_Info info, std::string_view key) {
    return info == MPI_INFO_NULL ? std::nullopt : info_of(info).find(key);
}

void set_hint(MPI_Info info, std::string_view key, std::string value) {
    info_of(info).set(key, std::move(value));
}

MPI_Info publish_with_memory_kinds(Hints hints) {
    hints.emplace_back(memory_kinds);
    return publish(hints);
}

MPI_Info publish(const Hints& hints) {
    return infos().add(std::make_shared<Info>(hints));
}

namespace {

void MPI_Info_create(MPI_Info* info) {
    REQUIRED(info) = publish(Hints{});
}

void MPI_Info_create_env(int argc, char** argv, MPI_Info* info) {
    Hints hints = hints_of_launch();
    std::string words;
    for (int index = 1; argv && index < argc; index++) {
        words.append(index > 1 ? " " : "").append(argv[index]);
    }
    if (!words.empty()) {
        hints.emplace_back("argv", words.substr(0, MPI_MAX_INFO_VAL - 1));
    }
    REQUIRED(info) = publish(hints);
}

void MPI_Info_dup(MPI_Info info, MPI_Info* newinfo) {
    REQUIRED(newinfo) = publish(info_of(info).hints());
}

void MPI_Info_free(MPI_Info* info) {
    if (&info_of(REQUIRED(info)) != infos().find(*info)) {
        fail(MPI_ERR_INFO, "MPI_INFO_ENV cannot be freed");
    }
    infos().remove(std::exchange(*info, MPI_INFO_NULL));
}

void MPI_Info_set(MPI_Info info, const char* key, const char* value) {
    Info& hints = info_of(info);
    const std::string_view name = checked_key(key);
    if (!value || std::strlen(value) > MPI_MAX_INFO_VAL) {
        fail(MPI_ERR_INFO_VALUE, "a value has at most %d characters", MPI_MAX_INFO_VAL);
    }
    hints.set(name, value);
}

void MPI_Info_delete(MPI_Info info, const char* key) {
    const std::string_view name = checked_key(key);
    if (!info_of(info).erase(name)) {
        fail(MPI_ERR_INFO_NOKEY, "the info object has no key \"%s\"", key);
    }
}

void MPI_Info_get(MPI_Info info, const char* key, int valuelen, char* value, int* flag) {
    look_up(info, key, flag, [&](auto& text) { give_text(text, value, checked_length(valuelen)); });
}

void MPI_Info_get_string(MPI_Info info, const char* key, int* buflen, char* value, int* flag) {
    look_up(info, key, flag, [&](auto& text) {
        if (checked_length(REQUIRED(buflen)) > 0) {
            give_text(text, value, *buflen - 1);
        }
        *buflen = static_cast<int>(text.size() + 1);
    });
}

void MPI_Info_get_valuelen(MPI_Info info, const char* key, int* valuelen, int* flag) {
    look_up(info, key, flag,
            [&](auto& text) { REQUIRED(valuelen) = static_cast<int>(text.size()); });
}

void MPI_Info_get_nkeys(MPI_Info info, int* nkeys) {
    REQUIRED(nkeys) = static_cast<int>(info_of(info).size());
}

void MPI_Info_get_nthkey(MPI_Info info, int n, char* key) {
    const Info& hints = info_of(info);
    if (static_cast<size_t>(n) >= hints.size()) {
        fail(MPI_ERR_ARG, "there is no key number %d among %zu", n, hints.size());
    }
    give_text(hints.key_at(n), key, MPI_MAX_INFO_KEY - 1);
}

} // namespace
} // namespace barempi::mpi::api

#include "entry_points/info.inc"
