// A process's heap and mappings, with the meaning that Linux gives to brk, mmap and their kin.
// `Pages` changes the page tables, which lets the tests run this on the host.
//
// Unmapping takes a TLB shootdown, which waits for every core that runs a rank. So memory that the
// program frees stays mapped as a *spare*, and is zeroed when it is used again. When the spares
// outgrow their budget, they are all unmapped in one shootdown.
#pragma once

#include "liblinux/area_tree.h"

namespace barempi::liblinux {

template <typename Pages> class AddressSpace {
    using Access = sys::Access;
    using Kind = Use::Kind;

  public:
    /// Large mappings are aligned to large pages only if `mappings` is.
    void start(Range heap, Range mappings, uint64_t spare_budget, bool heap_on_touch = false) {
        heap_use_ = {Kind::anonymous, Access::read_write, heap_on_touch};
        spare_budget_ = spare_budget;
        heap_ = heap;
        mappings_ = mappings;
        break_ = mapped_end_ = dirty_end_ = heap.begin;
        areas_.start({Kind::edited});
        areas_.assign(mappings, {});
        adopt(heap, heap_on_touch);
    }

    /// Takes note of anonymous memory that the process has started with.
    void adopt(Range range, bool on_touch = false) {
        if (range.begin < range.end && areas_.reserve()) {
            areas_.assign(range, {Kind::anonymous, Access::read_write, on_touch});
        }
    }

    /// Returns the break, which has stayed where it was if it could not move.
    uint64_t set_break(uint64_t wanted) {
        if (wanted < heap_.begin || wanted > heap_.end || !grow_heap(wanted)) {
            return break_;
        }
        if (wanted > break_ && break_ < dirty_end_) {
            Pages::zero({break_, std::min(wanted, dirty_end_)});
        }
        break_ = wanted;
        dirty_end_ = std::max(dirty_end_, wanted);
        keep_to_budget();
        return break_;
    }

    std::optional<uint64_t> map(uint64_t size, Use use) {
        if (!reserve()) {
            return std::nullopt;
        }
        const auto spares = spare_.ranges();
        const auto spare =
            std::ranges::find_if(spares, [&](Range each) { return each.size() >= size; });
        const auto address =
            can_be_spare(use) && spare != spares.end() ? spare->begin : find_room(size);
        return address && occupy({*address, *address + size}, use) ? address : std::nullopt;
    }

    /// Maps a range at a fixed address, and replaces whatever was there.
    bool map_fixed(Range range, Use use) { return vacate(range) && occupy(range, use); }

    void unmap(Range range) {
        const bool keeps = mappings_.covers(range) && range.size() <= spare_budget_ &&
                           is_in_use(range) && has_own_memory(range);
        if (keeps && reserve() && (spare_.add(range) || (release_spares() && spare_.add(range)))) {
            spares_need_access_ |= !areas_.all_of(
                range, [](Area area) { return area.use.access == Access::read_write; });
            areas_.assign(range, {Kind::spare});
            keep_to_budget();
        } else {
            release(range);
        }
    }

    /// Returns what a range is used for, if it lies within one mapping.
    std::optional<Use> use_of(Range range) const {
        const Area area = areas_.at(range.begin);
        return mappings_.covers(range) && area.range.covers(range) && !area.use.is_unused()
                   ? std::optional(area.use)
                   : std::nullopt;
    }

    /// Makes a range that has a `use_of` longer, and returns where it then is.
    std::optional<uint64_t> grow(Range range, uint64_t size, bool may_move) {
        if (!reserve()) {
            return std::nullopt;
        }
        if (const Range tail{range.end, range.begin + size}; is_unused(tail)) {
            return occupy(tail, *use_of(range)) ? std::optional(range.begin) : std::nullopt;
        }
        const auto to = may_move ? find_room_to_grow(range.begin, size) : std::nullopt;
        return to && relocate(range, {*to, *to + size}) ? to : std::nullopt;
    }

    /// Moves a range that has a `use_of` to another, no shorter, and replaces whatever was there.
    bool move(Range from, Range to) { return vacate(to) && relocate(from, to); }

    /// Sets the access to a range. One that has never been accessible gets its memory only now.
    bool protect(Range range, Access access) {
        if (allows(access, Access::read_write) && !areas_.all_of(range, [&](Area area) {
                return area.use.kind != Kind::lent || copy_lent(area.range);
            })) {
            return false;
        }
        if (!reserve() || !Pages::protect(range, access) || !areas_.all_of(range, [&](Area area) {
                return populate(area.range, {area.use.kind, access, area.use.on_touch});
            })) {
            return false;
        }
        return areas_.all_of(range, [&](Area area) {
            const bool edits = area.use.kind == Kind::file && allows(access, Access::read_write);
            areas_.assign(area.range,
                          {edits ? Kind::edited : area.use.kind, access, area.use.on_touch});
            return true;
        });
    }

    /// Carries out MADV_DONTNEED: the range then reads as it did when it was mapped. Accessible
    /// pages are zeroed and keep their memory, because no page fault would bring it back at the
    /// next access, unless they are mapped `on_touch`.
    bool discard(Range range, uint64_t stack_pointer) {
        // The C library discards each thread's stack as it ends. No program can count on what is
        // below its stack pointer, so that is not worth zeroing.
        const Area stack = areas_.at(stack_pointer);
        const Range dead{stack.range.begin, stack.use.kind == Kind::stack ? stack_pointer : 0};
        return areas_.all_of(range, [](Area area) { return area.use.kind != Kind::edited; }) &&
               areas_.all_of(range, [&](Area area) {
                   return area.use.kind == Kind::shared || area.use.kind == Kind::file ||
                          area.use.kind == Kind::lent || dead.covers(area.range) || zero(area);
               });
    }

    /// How many bytes of heap and mappings the program has asked for, whether it can access them or
    /// not.
    uint64_t size() const {
        return break_ - heap_.begin + mappings_.size() - areas_.total_free() - spare_.total();
    }

    bool is_in_use(Range range) const {
        return !range.overlaps({heap_end(), heap_.end}) &&
               areas_.all_of(range, [](Area area) { return !area.use.is_unused(); });
    }

    /// Calls `visit(area)` for each area of the mappings that is in use, in ascending order.
    void for_each_mapping(auto visit) const {
        areas_.all_of(mappings_, [&](Area area) {
            if (!area.use.is_unused()) {
                visit(area);
            }
            return true;
        });
    }

    /// Gives up the memory that the program has freed.
    void shrink() {
        release_spares();
        trim_heap(0);
    }

    Range heap() const { return {heap_.begin, heap_end()}; }

    bool is_unused(Range range) const {
        return areas_.all_of(range, [](Area area) { return area.use.is_unused(); });
    }

  private:
    uint64_t heap_end() const { return align_up(break_, sys::page_size); }

    static bool can_be_spare(Use use) { return use.access == Access::read_write && !use.on_touch; }

    bool has_own_memory(Range range) const {
        return areas_.all_of(
            range, [](Area area) { return area.use.kind != Kind::lent && !area.use.on_touch; });
    }

    /// Replaces lent pages with a copy that can be written.
    bool copy_lent(Range range) {
        const Use use{Kind::edited, Access::read_write};
        const auto address = map(range.size(), use);
        if (!address) {
            return false;
        }
        const Range copy{*address, *address + range.size()};
        if (!Pages::protect(range, Access::read) || !populate(range, {Kind::file, Access::read})) {
            unmap(copy);
            return false;
        }
        Pages::copy(range, copy.begin);
        return move(copy, range);
    }

    bool reserve() { return areas_.reserve() || (release_spares() && areas_.reserve()); }

    std::optional<uint64_t> find_room(uint64_t size) const {
        const bool aligns =
            size >= sys::large_page_size && mappings_.begin % sys::large_page_size == 0;
        const uint64_t alignment = aligns ? sys::large_page_size : sys::page_size;
        for (const uint64_t wanted : {size, size + alignment - sys::page_size}) {
            if (const auto room = areas_.first_free(wanted);
                room && fits(align_up(room->begin, alignment), size, room->end)) {
                return align_up(room->begin, alignment);
            }
        }
        return std::nullopt;
    }

    /// Finds a place for a growing mapping with its own size free on both sides, so that it and a
    /// growing neighbour can double before they next move. The mapping keeps its offset within a
    /// large page, so that its large pages stay whole.
    std::optional<uint64_t> find_room_to_grow(uint64_t from, uint64_t size) const {
        const uint64_t step = size >= sys::large_page_size ? sys::large_page_size : sys::page_size;
        const auto room = areas_.first_free(3 * size + step);
        if (!room) {
            return find_room(size);
        }
        const uint64_t lowest = room->begin + size;
        return lowest + (from - lowest) % step;
    }

    /// Gives zeroed memory to an unused range, which does not begin inside a spare.
    bool occupy(Range range, Use use) {
        if (!can_be_spare(use) && !release_spares_in(range)) {
            return false;
        }
        if (use.kind == Kind::lent) { // The caller has the proxy map the pages.
            areas_.assign(range, use);
            return true;
        }
        const bool is_dirty = spare_.overlaps(range);
        const bool must_protect = is_dirty && spares_need_access_;
        const bool must_populate =
            must_protect || !is_dirty || !areas_.at(range.begin).range.covers(range);
        (void)spare_.remove(range);
        areas_.assign(range, use);
        if ((must_protect && !Pages::protect(range, use.access)) ||
            (must_populate && !populate(range, use))) {
            release(range);
            return false;
        }
        if (is_dirty) {
            Pages::zero(range);
        }
        return true;
    }

    /// Moves a mapping to the free range `to`. Less than a large page is copied instead, which is
    /// cheaper than a TLB shootdown.
    bool relocate(Range from, Range to) {
        const Use use = *use_of(from);
        if (from.size() < sys::large_page_size && can_be_spare(use)) {
            if (!occupy(to, use)) {
                return false;
            }
            Pages::copy(from, to.begin);
            unmap(from);
            return true;
        }
        if (!populate({to.begin + from.size(), to.end}, use) || !Pages::move(from, to.begin)) {
            release(to);
            return false;
        }
        areas_.assign(to, use);
        areas_.assign(from, {});
        return true;
    }

    static bool zero(Area area) {
        const auto [range, use] = area;
        if (use.access == Access::none || use.on_touch) {
            return Pages::unmap({&range, 1}) &&
                   (use.access == Access::none || Pages::map(range, use));
        }
        if (allows(use.access, Access::read_write)) {
            Pages::zero(range);
            return true;
        }
        if (!Pages::protect(range, Access::read_write)) {
            return false;
        }
        Pages::zero(range);
        return Pages::protect(range, use.access);
    }

    bool populate(Range range, Use use) {
        if (use.access == Access::none || Pages::map(range, use)) {
            return true;
        }
        shrink();
        return Pages::map_after_reclaim(range, use);
    }

    bool grow_heap(uint64_t wanted) {
        if (wanted <= mapped_end_) {
            return true;
        }
        // A heap that has outgrown a small program's takes whole large pages, while there are any.
        const Range exact{mapped_end_, align_up(wanted, sys::page_size)};
        const Range ample{mapped_end_, wanted - heap_.begin > mib
                                           ? align_up(wanted, sys::large_page_size)
                                           : exact.end};
        if (Pages::map(ample, heap_use_)) {
            mapped_end_ = ample.end;
            return true;
        }
        Pages::unmap({&ample, 1});
        trim_heap(0);
        const Range rest{mapped_end_, exact.end};
        if (!populate(rest, heap_use_)) {
            Pages::unmap({&rest, 1});
            return false;
        }
        mapped_end_ = rest.end;
        return true;
    }

    void trim_heap(uint64_t slack) {
        const Range excess{heap_end() + slack, mapped_end_};
        if (excess.begin < excess.end && Pages::unmap({&excess, 1})) {
            mapped_end_ = excess.begin;
            dirty_end_ = std::min(dirty_end_, mapped_end_);
        }
    }

    /// Frees spare memory once it exceeds the budget. It frees far more than the excess, or a
    /// program that went on freeing would cause a shootdown each time.
    void keep_to_budget() {
        if (spare_.total() + mapped_end_ - heap_end() > spare_budget_) {
            release_spares();
            trim_heap(spare_budget_ / 2);
        }
    }

    bool vacate(Range range) { return mappings_.covers(range) && reserve() && release(range); }

    /// Unmaps a range. If there is no memory to record that its addresses are free, the addresses
    /// are lost, but the pages are still freed.
    bool release(Range range) {
        if (!release_spares_in(range) || !Pages::unmap({&range, 1}) || !areas_.reserve()) {
            return false;
        }
        if (mappings_.overlaps(range)) {
            areas_.assign(
                {std::max(range.begin, mappings_.begin), std::min(range.end, mappings_.end)}, {});
        }
        return true;
    }

    bool release_spares_in(Range range) { return !spare_.overlaps(range) || release_spares(); }

    /// Unmaps all spares. Each is a whole area, so the tree needs no new nodes for this.
    bool release_spares() {
        if (spare_.ranges().empty() || !Pages::unmap(spare_.ranges())) {
            return false;
        }
        for (Range range : spare_.ranges()) {
            areas_.assign(range, {});
        }
        spare_ = {};
        spares_need_access_ = false;
        return true;
    }

    Range heap_;
    Use heap_use_;
    Range mappings_;
    uint64_t spare_budget_ = 0;
    uint64_t break_ = 0;
    uint64_t mapped_end_ = 0;
    uint64_t dirty_end_ = 0; // The heap above this has never been in the program's hands.
    AreaTree<Pages> areas_;
    RangeSet<sys::max_unmap_ranges> spare_;
    // This is set if some spares were not read-write, and so may have no memory yet.
    bool spares_need_access_ = false;
};

} // namespace barempi::liblinux
