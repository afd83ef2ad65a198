// A process's heap and mappings, with the meaning that Linux gives to brk, mmap and mprotect.
// `Pages` changes the page tables, which lets the tests run this on the host.
//
// Memory that the program frees stays mapped, up to a budget, and is zeroed when it is used again.
// So a rank that allocates and frees in a loop never makes the kernel flush another core's TLB.
#pragma once

#include "libsys/abi.h"

namespace barempi::liblinux {

template <typename Pages> class AddressSpace {
  public:
    /// Large mappings are aligned to large pages only if `mappings` is.
    void start(Range heap, Range mappings, uint64_t spare_budget) {
        spare_budget_ = spare_budget;
        heap_ = heap;
        mappings_ = mappings;
        break_ = mapped_end_ = dirty_end_ = heap.begin;
        (void)free_.add(mappings);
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
        trim_heap(spare_budget_ - spare_.total());
        return break_;
    }

    std::optional<uint64_t> map(uint64_t size, sys::Access access) {
        const bool aligns =
            size >= sys::large_page_size && mappings_.begin % sys::large_page_size == 0;
        if (auto range = access == sys::Access::read_write ? spare_.take(size, sys::page_size)
                                                           : std::nullopt) {
            if (protect(*range, access)) {
                Pages::zero(*range);
                return range->begin;
            }
            release(*range);
        }
        auto range = free_.take(size, aligns ? sys::large_page_size : sys::page_size);
        if (range && !populate(*range, access)) {
            release(*range);
            return std::nullopt;
        }
        return range ? std::optional(range->begin) : std::nullopt;
    }

    /// Replaces whatever was there.
    bool map_fixed(Range range, sys::Access access) {
        if (!mappings_.covers(range)) {
            return false;
        }
        release_spares();
        if (!Pages::unmap(range) || !free_.remove(range)) {
            return false;
        }
        if (!populate(range, access)) {
            release(range);
            return false;
        }
        return true;
    }

    void unmap(Range range) {
        const bool keep = mappings_.covers(range) && is_in_use(range) &&
                          spare_.total() + heap_slack() + range.size() <= spare_budget_;
        if (!keep || !spare_.add(range)) {
            if (spare_.overlaps(range)) {
                release_spares();
            }
            release(range);
        }
    }

    /// What the program has asked for, whether it can be accessed or not.
    uint64_t size() const {
        return break_ - heap_.begin + mappings_.size() - free_.total() - spare_.total();
    }

    bool is_in_use(Range range) const { return !free_.overlaps(range) && !spare_.overlaps(range); }
    bool is_unused(Range range) const {
        auto covers = [&](Range unused) { return unused.covers(range); };
        return std::ranges::any_of(free_.ranges(), covers) ||
               std::ranges::any_of(spare_.ranges(), covers);
    }

    /// A range that has never been accessible gets its memory only now.
    bool protect(Range range, sys::Access access) {
        return Pages::protect(range, access) && populate(range, access);
    }

  private:
    uint64_t heap_slack() const { return mapped_end_ - align_up(break_, sys::page_size); }

    bool populate(Range range, sys::Access access) {
        if (access == sys::Access::none || Pages::map(range, access)) {
            return true;
        }
        release_spares();
        trim_heap(0);
        return Pages::map_after_reclaim(range, access);
    }

    bool grow_heap(uint64_t wanted) {
        if (wanted <= mapped_end_) {
            return true;
        }
        // A heap that has outgrown a small program's takes whole large pages, while there are any.
        const uint64_t exact = align_up(wanted, sys::page_size);
        const uint64_t ample =
            wanted - heap_.begin > mib ? align_up(wanted, sys::large_page_size) : exact;
        if (Pages::map({mapped_end_, ample}, sys::Access::read_write)) {
            mapped_end_ = ample;
            return true;
        }
        Pages::unmap({mapped_end_, ample});
        trim_heap(0);
        if (!populate({mapped_end_, exact}, sys::Access::read_write)) {
            Pages::unmap({mapped_end_, exact});
            return false;
        }
        mapped_end_ = exact;
        return true;
    }

    void trim_heap(uint64_t slack) {
        const uint64_t end = align_up(break_, sys::page_size) + slack;
        if (end < mapped_end_ && Pages::unmap({end, mapped_end_})) {
            mapped_end_ = end;
            dirty_end_ = std::min(dirty_end_, end);
        }
    }

    /// If the set of free ranges is full, these addresses are lost, but their memory is not.
    void release(Range range) {
        if (Pages::unmap(range) && mappings_.covers(range)) {
            (void)free_.add(range);
        }
    }

    void release_spares() {
        for (Range range : spare_.ranges()) {
            release(range);
        }
        spare_ = {};
    }

    Range heap_;
    Range mappings_;
    uint64_t spare_budget_ = 0;
    uint64_t break_ = 0;
    uint64_t mapped_end_ = 0;
    uint64_t dirty_end_ = 0; // The heap above this has never been in the program's hands.
    RangeSet<2048> free_;
    RangeSet<32> spare_;
};

} // namespace barempi::liblinux
