// Info objects. They work before MPI_Init and after MPI_Finalize too.
#include "libmpi/bindings/binding.h"

#include <cerrno>
#include <ext/pb_ds/assoc_container.hpp>

namespace barempi::mpi {

/// Keys are numbered in the order in which they were first set. Finding one by its name or by its
/// number, and deleting one, take logarithmic time.
class Info {
  public:
    explicit Info(const Hints& hints = {}) {
        for (const auto& [key, value] : hints) {
            set(key, value);
        }
    }

    size_t size() const { return by_key_.size(); }
    const std::string& key_at(size_t number) const { return keys_.find_by_order(number)->second; }

    std::optional<std::string> find(std::string_view key) const {
        const auto found = by_key_.find(key);
        return found == by_key_.end() ? std::nullopt : std::optional(found->second.value);
    }

    void set(std::string_view key, std::string value) {
        const auto [place, is_new] = by_key_.try_emplace(std::string(key), Hint{keys_added_, {}});
        try {
            if (is_new) {
                keys_.insert({keys_added_++, place->first});
            }
        } catch (...) {
            by_key_.erase(place);
            throw;
        }
        place->second.value = std::move(value);
    }

    /// Returns whether there was such a key.
    bool erase(std::string_view key) {
        const auto found = by_key_.find(key);
        if (found == by_key_.end()) {
            return false;
        }
        keys_.erase(found->second.serial);
        by_key_.erase(found);
        return true;
    }

    Hints hints() const {
        Hints all;
        for (const auto& [serial, key] : keys_) {
            all.emplace_back(key, by_key_.at(key).value);
        }
        return all;
    }

  private:
    struct Hint {
        uint64_t serial;
        std::string value;
    };

    std::map<std::string, Hint, std::less<>> by_key_;
    /// An order statistic tree, by `serial`.
    __gnu_pbds::tree<uint64_t, std::string, std::less<>, __gnu_pbds::rb_tree_tag,
                     __gnu_pbds::tree_order_statistics_node_update>
        keys_;
    uint64_t keys_added_ = 0;
};

namespace {

auto& infos() {
    static auto& table = *new SharedHandles<MPI_Info, Info, HandleKind::info>;
    return table;
}

Info& environment() {
    static Info& info = *new Info({{"command", program_invocation_name},
                                   {"maxprocs", std::to_string(Attachment::get().world_size())},
                                   {"host", Attachment::get().facts().node_name.data()}});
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
        const auto value = info_of(info).find(checked_key(key));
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

void check_info(MPI_Info info) {
    if (info != MPI_INFO_NULL) {
        info_of(info);
    }
}

std::optional<std::string> find_hint(MPI_Info info, std::string_view key) {
    return info == MPI_INFO_NULL ? std::nullopt : info_of(info).find(key);
}

MPI_Info publish(const Hints& hints) {
    return infos().add(std::make_shared<Info>(hints));
}

} // namespace barempi::mpi

using namespace barempi::mpi;

BAREMPI_DEFINE(int, Info_create, (MPI_Info * info)) {
    return guarded(__func__, [&] { REQUIRED(info) = publish(Hints{}); });
}

BAREMPI_DEFINE(int, Info_dup, (MPI_Info info, MPI_Info* newinfo)) {
    return guarded(__func__, [&] { REQUIRED(newinfo) = publish(info_of(info).hints()); });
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
        const std::string_view name = checked_key(key);
        if (!value || std::strlen(value) > MPI_MAX_INFO_VAL) {
            fail(MPI_ERR_INFO_VALUE, "a value has at most %d characters", MPI_MAX_INFO_VAL);
        }
        hints.set(name, value);
    });
}

BAREMPI_DEFINE(int, Info_delete, (MPI_Info info, const char* key)) {
    return guarded(__func__, [&] {
        const std::string_view name = checked_key(key);
        if (!info_of(info).erase(name)) {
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
        give_text(hints.key_at(n), key, MPI_MAX_INFO_KEY - 1);
    });
}
