// The four-level page tables of one address space. `Entry` is the architecture's encoding, and
// `Memory` gives and takes frames, so the walker also runs in tests on the host.
//
// The process lives under the first top-level entry; the next ones are aliases of other
// processes. Nothing here flushes a TLB: after a change the caller does so, before any frame that
// the change freed can be allocated again.
#pragma once

#include "kernel/frame_allocator.h"
#include "kernel/invariant.h"
#include "libbase/result.h"

namespace barempi::kernel {

/// Whose translations a change has made wrong. Aliases are read-only and never executed, so those
/// who look through one are affected only if a page comes, goes, or changes its readability. The
/// overseer, who can write, counts as the process itself. With `tables`, a table has been freed
/// too.
enum class Stale : uint8_t { none, own, own_and_aliases, tables };

template <typename Entry, typename Memory> class PageTable {
  public:
    static constexpr unsigned entries = 512;

    /// Takes two zeroed frames, and frees them with all that it owns by then.
    PageTable(Physical root, Physical process) : root_(root), process_(process) {
        table(root_)[0] = Entry::table(process_);
    }
    PageTable(const PageTable&) = delete;
    PageTable& operator=(const PageTable&) = delete;

    ~PageTable() {
        remove_under(process_, process_level, 0, {0, sys::layout::process_size}, Frames::free);
        Memory::free({process_, page_size});
        Memory::free({root_, page_size});
    }

    Physical root() const { return root_; }

    void set_alias(unsigned slot, const PageTable& other, Access access = Access::read) {
        alias_entry(slot) = access == Access::read ? Entry::alias(other.process_)
                                                   : Entry::writable_alias(other.process_);
    }

    void remove_alias(unsigned slot) { alias_entry(slot) = {}; }

    /// Returns the mapping at `address`, which may lie in an alias. Its `frame` is the physical
    /// address of that very byte.
    std::optional<Mapping> lookup(UserAddress address) const {
        if (address.value >= sys::layout::alias(sys::alias_slots)) {
            return std::nullopt;
        }
        auto [entry, level] = walk(address);
        if (!entry->present()) {
            return std::nullopt;
        }
        Mapping mapping = entry->mapping();
        mapping.frame = mapping.frame + address.value % span_of(level);
        const Access limit = table(root_)[address.value / span_of(root_level)].limit();
        mapping.access = Access(static_cast<uint8_t>(mapping.access) & static_cast<uint8_t>(limit));
        return mapping;
    }

    /// How many bytes from `address` on, up to `size`, are all mapped or all not.
    uint64_t extent(UserAddress address, uint64_t size, bool mapped) const {
        uint64_t done = 0;
        while (done < size) {
            auto [entry, level] = walk(address + done);
            if (entry->present() != mapped) {
                break;
            }
            done += span_of(level) - (address.value + done) % span_of(level);
        }
        return std::min(done, size);
    }

    /// How many bytes from `address` on have the same entry.
    uint64_t rest_of_entry(UserAddress address) const {
        const uint64_t span = span_of(walk(address).level);
        return span - address.value % span;
    }

    /// Gives a zeroed frame to a promised page. Returns false if there is none.
    bool keep_promise(UserAddress page) {
        const auto frame = split_at_ends({page.value, page.value + page_size})
                               ? Memory::allocate_page()
                               : std::nullopt;
        if (frame) {
            Entry& entry = *walk(page).entry;
            assert_that(entry.mapping().backing == Backing::promised, "a page has only one frame");
            publish(entry, Entry::leaf({*frame, entry.mapping().access, Backing::owned}, 0));
        }
        return frame.has_value();
    }

    /// Maps contiguous frames, in large pages where they fit. Returns how many bytes it mapped
    /// before it met a mapped page or ran out of memory for tables.
    uint64_t insert(UserAddress address, uint64_t size, Mapping mapping) {
        assert_own_pages({address.value, address.value + size});
        assert_that(mapping.frame.aligned(page_size), "a mapping starts on a whole frame");
        uint64_t done = 0;
        while (done < size) {
            auto [entry, level] = walk(address + done);
            if (entry->present()) {
                break;
            }
            const uint64_t span = span_of(level);
            if (level <= large_level && (address + done).aligned(span) &&
                (mapping.frame.aligned(span) || mapping.backing == Backing::promised) &&
                size - done >= span) {
                publish(*entry, Entry::leaf(mapping, level));
                mapping.frame = mapping.frame + span;
                done += span;
            } else if (auto frame = Memory::allocate_page()) {
                publish(*entry, Entry::table(*frame));
            } else {
                break;
            }
        }
        return done;
    }

    /// Unmaps all the ranges or none, and frees the tables that this empties.
    Result<Stale, Error> remove(std::span<const Range> ranges) {
        if (!std::ranges::all_of(ranges, [&](Range range) { return split_at_ends(range); })) {
            return Error::no_memory;
        }
        Stale stale = Stale::none;
        for (Range range : ranges) {
            stale = std::max(stale, remove_under(process_, process_level, 0, range, Frames::free));
        }
        return stale;
    }

    /// Moves the pages in a range to addresses that have none. A failure leaves every page where it
    /// was, but may have freed tables, so the caller flushes then too.
    Error move(Range from, UserAddress to) {
        const Range target{to.value, to.value + from.size()};
        if (from.overlaps(target) || extent(to, from.size(), false) != from.size()) {
            return Error::invalid;
        }
        // Borrowed pages cannot move, because the lender takes them back by their address.
        bool owned = true;
        for_each_leaf(from, [&](Entry& entry, unsigned, uint64_t) {
            owned = owned && entry.mapping().is_own();
        });
        if (!owned) {
            return Error::denied;
        }
        bool done = split_at_ends(from);
        for_each_leaf(from, [&](Entry& entry, unsigned level, uint64_t address) {
            const uint64_t span = span_of(level);
            done = done && insert(to + (address - from.begin), span, entry.mapping()) == span;
        });
        remove_under(process_, process_level, 0, done ? from : target, Frames::keep);
        return done ? Error::none : Error::no_memory;
    }

    /// Sets the access to the mapped pages in a range. Of the pages that the process does not own,
    /// it changes only those that are not writable, and never makes them so.
    Result<Stale, Error> protect(Range range, Access access) {
        Stale stale = Stale::none;
        bool denied = false;
        for_each_leaf(range, [&](Entry& entry, unsigned, uint64_t) {
            if (const Mapping old = entry.mapping(); old.access != access) {
                const bool stays_readable = old.access != Access::none && access != Access::none;
                stale = std::max(stale, stays_readable ? Stale::own : Stale::own_and_aliases);
                denied = denied || (!old.is_own() && (allows(access, Access::read_write) ||
                                                      allows(old.access, Access::read_write)));
            }
        });
        if (denied) {
            return Error::denied;
        }
        if (stale == Stale::none) {
            return stale;
        }
        if (!split_at_ends(range)) {
            return Error::no_memory;
        }
        for_each_leaf(range, [&](Entry& entry, unsigned level, uint64_t) {
            entry = Entry::leaf({entry.address(), access, entry.mapping().backing}, level);
        });
        return stale;
    }

  private:
    static constexpr unsigned large_level = 1;
    static constexpr unsigned process_level = 2;
    static constexpr unsigned root_level = 3;

    enum class Frames { free, keep };

    struct Place {
        Entry* entry;
        unsigned level;
    };

    static constexpr uint64_t span_of(unsigned level) { return page_size << (9 * level); }

    static std::span<Entry, entries> table(Physical frame) {
        return std::span<Entry, entries>(static_cast<Entry*>(Memory::at(frame)), entries);
    }

    Entry& alias_entry(unsigned slot) {
        assert_that(slot < sys::alias_slots, "an alias stays clear of the kernel's mappings");
        return table(root_)[slot + 1];
    }

    /// Beyond the process's own addresses, a change would go through an alias to another's tables.
    static void assert_own_pages(Range range) {
        assert_that(range.begin % page_size == 0 && range.end % page_size == 0 &&
                        Range{0, sys::layout::process_size}.covers(range) &&
                        range.begin <= range.end,
                    "only whole pages of the process itself are changed");
    }

    /// Other cores' table walkers must see a frame filled before they see it linked.
    static void publish(Entry& place, Entry entry) {
        std::atomic_ref(place).store(entry, std::memory_order_release);
    }

    /// Walks the tables down to the leaf that maps `address`, or to the first entry on the way that
    /// is absent.
    Place walk(UserAddress address) const {
        Physical frame = root_;
        for (unsigned level = root_level;; level--) {
            Entry& entry = table(frame)[address.value / span_of(level) % entries];
            if (!entry.present() || entry.is_leaf(level)) {
                return {&entry, level};
            }
            frame = entry.address();
        }
    }

    template <typename Visit> void for_each_leaf(Range range, Visit visit) {
        for (uint64_t address = range.begin; address < range.end;) {
            auto [entry, level] = walk(UserAddress{address});
            if (entry->present()) {
                visit(*entry, level, address);
            }
            address = align_up(address + 1, span_of(level));
        }
    }

    /// Splits the large pages that cross the ends of a range. This allocates tables, and so must
    /// come before any freeing: otherwise a stale TLB entry could reach a frame that has become a
    /// new table.
    bool split_at_ends(Range range) {
        assert_own_pages(range);
        return split_at(range.begin) && split_at(range.end);
    }

    bool split_at(uint64_t address) {
        if (address % large_page_size == 0) {
            return true;
        }
        auto [entry, level] = walk(UserAddress{address});
        if (!entry->present() || level != large_level) {
            return true;
        }
        auto frame = Memory::allocate_page();
        if (!frame) {
            return false;
        }
        Mapping mapping = entry->mapping();
        for (Entry& small : table(*frame)) {
            small = Entry::leaf(mapping, 0);
            mapping.frame = mapping.frame + page_size;
        }
        if constexpr (Entry::break_before_make) {
            *entry = {}; // A thread that meets the gap tries again: see on_missing_page.
            Memory::forget_translations();
        }
        publish(*entry, Entry::table(*frame));
        return true;
    }

    // NOLINTNEXTLINE(misc-no-recursion): three levels deep.
    static Stale remove_under(Physical frame, unsigned level, uint64_t base, Range range,
                              Frames frames) {
        const uint64_t span = span_of(level);
        Stale stale = Stale::none;
        for (uint64_t index = range.begin > base ? (range.begin - base) / span : 0;
             index < entries && base + index * span < range.end; index++) {
            Entry& entry = table(frame)[index];
            if (!entry.present()) {
                continue;
            }
            if (!entry.is_leaf(level)) {
                stale = std::max(stale, remove_under(entry.address(), level - 1,
                                                     base + index * span, range, frames));
                if (std::ranges::any_of(table(entry.address()), &Entry::present)) {
                    continue;
                }
                Memory::free({entry.address(), page_size});
                stale = Stale::tables;
            } else if (entry.mapping().backing == Backing::owned && frames == Frames::free) {
                Memory::free({entry.address(), span});
            }
            entry = {};
            stale = std::max(stale, Stale::own_and_aliases);
        }
        return stale;
    }

    Physical root_;
    Physical process_;
};

} // namespace barempi::kernel
