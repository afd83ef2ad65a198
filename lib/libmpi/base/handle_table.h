// Objects that a program knows by handle. A handle holds a kind and a serial number, so one that is
// wrong or has been freed is an error and never a crash, and every one fits a Fortran INTEGER.
//
// Each kind counts its 2^26 numbers in a cycle, as Unix counts process ids. An object lies in the
// slot that the low bits of its number name, and the count skips the slots that are taken, which
// are half at most. So 2^25 objects of a kind can exist, and a cycle takes at least that many.
#pragma once

#include "libbase/bytes.h"

#include <memory>
#include <mpi.h>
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
    keyval,
    session,
};

template <typename Handle>
constexpr HandleKind kind_of = std::is_same_v<Handle, MPI_Comm>      ? HandleKind::comm
                               : std::is_same_v<Handle, MPI_Win>     ? HandleKind::window
                               : std::is_same_v<Handle, MPI_File>    ? HandleKind::file
                               : std::is_same_v<Handle, MPI_Session> ? HandleKind::session
                                                                     : HandleKind::datatype;

/// Objects do not move, and a freed one's memory serves the next, under another handle.
template <typename Handle, typename Object, HandleKind Kind> class HandleTable {
  public:
    struct Entry : Object {
        uint32_t id = 0; ///< The handle. A free entry has the one that it will be given next.
        bool in_use = false;
        Entry* next_free = nullptr;

        Handle handle() const { return reinterpret_cast<Handle>(uintptr_t{id}); }
    };

    /// The object is not reset: it still has the values of the one that was freed.
    Entry& add() {
        if (!free_) [[unlikely]] {
            grow();
        }
        return add_spare();
    }

    bool has_spare() const { return free_ != nullptr; }

    /// The same without growing, for a caller that has checked `has_spare`.
    Entry& add_spare() {
        Entry& entry = *std::exchange(free_, free_->next_free);
        entry.in_use = true;
        return entry;
    }

    Entry* find(Handle handle) const {
        Entry* entry = slots_[slot_of(address_of(handle))].get();
        return entry && entry->id == address_of(handle) && entry->in_use ? entry : nullptr;
    }

    template <typename Visit> void for_each(Visit visit) const {
        for (const std::unique_ptr<Entry>& entry : slots_) {
            if (entry && entry->in_use) {
                visit(*entry);
            }
        }
    }

    void remove(Entry& entry) {
        entry.in_use = false;
        entry.next_free = std::exchange(free_, &entry);
        if (++entry.id % generations == 0) [[unlikely]] {
            renumber(entry, entry.id - 1);
        }
    }

  private:
    static constexpr uint32_t numbers = 1 << 26;
    /// Requests come and go on the hot path, so the low bits of theirs count generations, and only
    /// every 16th takes a new number. That puts them from 2^30 on, above all other kinds.
    static constexpr uint32_t generations = Kind == HandleKind::request ? 16 : 1;

    size_t slot_of(uintptr_t id) const { return id / generations & mask_; }

    /// The first id of the next number whose slot is vacant.
    uint32_t draw_id() {
        while (slots_[count_ & mask_]) {
            count_++;
        }
        return (static_cast<uint32_t>(Kind) * numbers + count_++ % numbers) * generations;
    }

    [[gnu::noinline]] void renumber(Entry& entry, uint32_t old_id) {
        entry.id = draw_id();
        slots_[slot_of(entry.id)] = std::move(slots_[slot_of(old_id)]);
    }

    [[gnu::noinline]] void grow() {
        if (2 * (entry_count_ + 1) > slots_.size()) {
            double_slots();
        }
        auto entry = std::make_unique<Entry>();
        entry->id = draw_id();
        free_ = entry.get();
        slots_[slot_of(free_->id)] = std::move(entry);
        entry_count_++;
    }

    /// Slots are chosen by one more bit afterwards, so no two entries can collide.
    void double_slots() {
        if (slots_.size() == numbers) {
            throw std::bad_alloc();
        }
        Slots old = std::exchange(slots_, Slots(2 * slots_.size()));
        mask_ = slots_.size() - 1;
        for (std::unique_ptr<Entry>& entry : old) {
            if (entry) {
                slots_[slot_of(entry->id)].swap(entry);
            }
        }
    }

    using Slots = std::vector<std::unique_ptr<Entry>>;

    Slots slots_ = Slots(1);
    size_t mask_ = 0;
    Entry* free_ = nullptr;
    size_t entry_count_ = 0;
    uint32_t count_ = 0;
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
