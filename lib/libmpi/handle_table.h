// Objects that a program knows by handle. A handle is an index, in a range of its kind's own, so a
// wrong one is an error and never a crash, and every one fits a Fortran INTEGER.
#pragma once

#include "libbase/bytes.h"
#include "libmpi/include/mpi_constants.h"

#include <memory>
#include <utility>
#include <vector>

namespace barempi::mpi {

/// Predefined handles are below all of these.
enum class HandleKind : uintptr_t {
    request = 1,
    comm,
    datatype,
    group,
    op,
    info,
    errhandler,
    message,
    window,
    file,
};

template <typename Handle>
constexpr HandleKind kind_of = std::is_same_v<Handle, MPI_Comm>   ? HandleKind::comm
                               : std::is_same_v<Handle, MPI_Win>  ? HandleKind::window
                               : std::is_same_v<Handle, MPI_File> ? HandleKind::file
                                                                  : HandleKind::datatype;

/// Objects do not move, and a freed one's place serves the next.
template <typename Handle, typename Object, HandleKind Kind> class HandleTable {
  public:
    struct Entry : Object {
        uint32_t index = 0;
        bool in_use = false;
        Entry* next_free = nullptr;

        Handle handle() const { return reinterpret_cast<Handle>(first_handle + index); }
    };

    /// It is as its last user left it.
    Entry& add() {
        if (!free_) [[unlikely]] {
            grow();
        }
        return add_spare();
    }

    bool has_spare() const { return free_ != nullptr; }

    Entry& add_spare() {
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
    static constexpr uintptr_t capacity = 1 << 26;
    static constexpr uintptr_t first_handle = static_cast<uintptr_t>(Kind) * capacity;

    [[gnu::noinline]] void grow() {
        if (entries_.size() == capacity) {
            throw std::bad_alloc();
        }
        free_ = entries_.emplace_back(std::make_unique<Entry>()).get();
        free_->index = entries_.size() - 1;
    }

    std::vector<std::unique_ptr<Entry>> entries_;
    Entry* free_ = nullptr;
};

/// For objects that may outlive their handle, because something under way still needs them.
template <typename Handle, typename Object, HandleKind Kind> class SharedHandles {
  public:
    Handle add(std::shared_ptr<Object> object) {
        auto& entry = table_.add();
        entry.object = std::move(object);
        return entry.handle();
    }

    Object* find(Handle handle) const {
        const auto* entry = table_.find(handle);
        return entry ? entry->object.get() : nullptr;
    }

    void remove(Handle handle) {
        if (auto* entry = table_.find(handle)) {
            entry->object.reset();
            table_.remove(*entry);
        }
    }

  private:
    struct Holder {
        std::shared_ptr<Object> object;
    };

    HandleTable<Handle, Holder, Kind> table_;
};

} // namespace barempi::mpi
