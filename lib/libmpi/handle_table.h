// Objects that a program knows by handle. A handle is an index, so a wrong one is an error and
// never a crash. Objects do not move, and a freed one's memory serves the next.
#pragma once

#include "libbase/bytes.h"

#include <memory>
#include <utility>
#include <vector>

namespace barempi::mpi {

template <typename Handle, typename Object> class HandleTable {
    static_assert(std::is_trivially_destructible_v<Object>);

  public:
    struct Entry : Object {
        uint32_t index;
        bool in_use;
        Entry* next_free;

        Handle handle() const { return reinterpret_cast<Handle>(first_handle + index); }
    };

    /// The caller sets every field.
    Entry& add() {
        if (!free_) [[unlikely]] {
            grow();
        }
        Entry& entry = *std::exchange(free_, free_->next_free);
        entry.in_use = true;
        return entry;
    }

    Entry* find(Handle handle) const {
        const uintptr_t index = address_of(handle) - first_handle;
        return index < entries_.size() && entries_[index]->in_use ? entries_[index].get() : nullptr;
    }

    void remove(Entry& entry) {
        entry.in_use = false;
        entry.next_free = std::exchange(free_, &entry);
    }

  private:
    /// The standard ABI keeps the values below this for predefined handles.
    static constexpr uintptr_t first_handle = 4096;

    [[gnu::noinline]] void grow() {
        free_ = entries_.emplace_back(std::make_unique<Entry>()).get();
        free_->index = entries_.size() - 1;
    }

    std::vector<std::unique_ptr<Entry>> entries_;
    Entry* free_ = nullptr;
};

} // namespace barempi::mpi
