// An x86-64 page-table entry (Intel SDM volume 3, section 4.5).
#pragma once

#include "kernel/address.h"

namespace barempi::kernel::arch {

constexpr uint64_t physical_limit = uint64_t{1} << 52;

class PageEntry {
  public:
    static constexpr bool break_before_make = false;

    constexpr PageEntry() = default;

    static PageEntry table(Physical frame) {
        return PageEntry(frame.value | is_present | writable | user | accessed);
    }

    /// The processor grants only what every level grants, so this one entry guards a whole process.
    static PageEntry alias(Physical frame) {
        return PageEntry(frame.value | is_present | user | accessed | no_execute);
    }
    static PageEntry writable_alias(Physical frame) {
        return PageEntry(table(frame).bits_ | no_execute);
    }

    /// Accessed and dirty from the start, so the processor never writes to the tables. A page
    /// without access stays present, for the kernel alone, and so keeps its frame.
    static PageEntry leaf(Mapping mapping, unsigned level) {
        uint64_t bits = mapping.backing == Backing::promised
                            ? promised
                            : mapping.frame.value | is_present | accessed | dirty;
        bits |= level > 0 ? large : 0;
        bits |= allows(mapping.access, Access::read) ? user : 0;
        bits |= allows(mapping.access, Access::read_write) ? writable : 0;
        bits |= allows(mapping.access, Access::read_execute) ? 0 : no_execute;
        bits |= mapping.backing == Backing::device ? uncached : 0;
        bits |= mapping.backing == Backing::borrowed ? borrowed : 0;
        return PageEntry(bits);
    }

    static PageEntry kernel_large_page(Physical frame, Backing backing) {
        return PageEntry(leaf({frame, Access::read_write, backing}, 1).bits_ & ~user);
    }

    /// A promise counts as present here, though not for the processor.
    bool present() const { return has(is_present | promised); }
    bool is_leaf(unsigned level) const { return level == 0 || has(large); }
    Physical address() const { return {bits_ & (physical_limit - page_size)}; }

    /// For an entry that points to a table, the most access that it allows to the pages below it.
    Access limit() const { return mapping().access; }

    Mapping mapping() const {
        const Backing backing = has(uncached)   ? Backing::device
                                : has(borrowed) ? Backing::borrowed
                                : has(promised) ? Backing::promised
                                                : Backing::owned;
        return {address(), sys::make_access(has(user), has(writable), !has(no_execute)), backing};
    }

  private:
    static constexpr uint64_t is_present = 1 << 0;
    static constexpr uint64_t writable = 1 << 1;
    static constexpr uint64_t user = 1 << 2;
    static constexpr uint64_t uncached = 1 << 3 | 1 << 4; // Entry 3 of the default PAT.
    static constexpr uint64_t accessed = 1 << 5;
    static constexpr uint64_t dirty = 1 << 6;
    static constexpr uint64_t large = 1 << 7;
    static constexpr uint64_t borrowed = 1 << 9; // The processor ignores these two.
    static constexpr uint64_t promised = 1 << 10;
    static constexpr uint64_t no_execute = uint64_t{1} << 63;

    explicit PageEntry(uint64_t bits) : bits_(bits) {}
    bool has(uint64_t flags) const { return (bits_ & flags) != 0; }

    uint64_t bits_ = 0;
};

} // namespace barempi::kernel::arch
