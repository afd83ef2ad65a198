// An info object: keys with values.
#pragma once

#include <ext/pb_ds/assoc_container.hpp>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace barempi::mpi {

using Hints = std::vector<std::pair<std::string, std::string>>;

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

} // namespace barempi::mpi
