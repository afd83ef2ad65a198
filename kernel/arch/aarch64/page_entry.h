// An AArch64 translation-table descriptor, with 4 KiB granules (Arm ARM, VMSAv8-64).
#pragma once

#include "kernel/address.h"
#include "kernel/arch/aarch64/constants.h"

namespace barempi::kernel::arch {

constexpr uint64_t physical_limit = uint64_t{1} << 48;

class PageEntry {
  public:
    /// A large page must be gone from every TLB before a table takes its place.
    static constexpr bool break_before_make = true;

    constexpr PageEntry() = default;

    static PageEntry table(Physical frame) {
        return PageEntry(frame.value | PAGE_VALID | PAGE_TABLE);
    }

    /// A table's restrictions hold for all below it, so this one entry guards a whole process.
    static PageEntry alias(Physical frame) {
        return PageEntry(table(frame).bits_ | table_read_only | table_never_executes);
    }
    static PageEntry writable_alias(Physical frame) {
        return PageEntry(table(frame).bits_ | table_never_executes);
    }

    /// A page without access stays valid, for the kernel alone, and so keeps its frame.
    static PageEntry leaf(Mapping mapping, unsigned level) {
        uint64_t bits = PAGE_SHARED_ACCESSED | not_global | PAGE_KERNEL_NEVER_EXECUTES;
        bits |= mapping.backing == Backing::promised ? promised : mapping.frame.value | PAGE_VALID;
        bits |= level == 0 ? PAGE_TABLE : 0;
        bits |= allows(mapping.access, Access::read) ? user : 0;
        bits |= allows(mapping.access, Access::read_write) ? 0 : read_only;
        bits |= allows(mapping.access, Access::read_execute) ? 0 : PAGE_USER_NEVER_EXECUTES;
        bits |= mapping.backing == Backing::device ? PAGE_DEVICE : 0;
        bits |= mapping.backing == Backing::borrowed ? borrowed : 0;
        return PageEntry(bits);
    }

    static PageEntry kernel_leaf(Physical frame, Backing backing, unsigned level) {
        return PageEntry(leaf({frame, Access::read_write, backing}, level).bits_ &
                         ~(user | not_global));
    }

    /// A promise counts as present here, though not for the processor.
    bool present() const { return has(PAGE_VALID | promised); }
    bool is_leaf(unsigned level) const { return level == 0 || !has(PAGE_TABLE); }
    Physical address() const { return {bits_ & (physical_limit - page_size)}; }

    /// For an entry that points to a table, the most access that it allows to the pages below it.
    Access limit() const {
        return sys::make_access(true, !has(table_read_only), !has(table_never_executes));
    }

    Mapping mapping() const {
        const Backing backing = has(PAGE_DEVICE) ? Backing::device
                                : has(borrowed)  ? Backing::borrowed
                                : has(promised)  ? Backing::promised
                                                 : Backing::owned;
        return {address(),
                sys::make_access(has(user), !has(read_only), !has(PAGE_USER_NEVER_EXECUTES)),
                backing};
    }

  private:
    static constexpr uint64_t user = 1 << 6;
    static constexpr uint64_t read_only = 1 << 7;
    static constexpr uint64_t not_global = 1 << 11;
    static constexpr uint64_t borrowed = uint64_t{1} << 55; // The processor ignores these two.
    static constexpr uint64_t promised = uint64_t{1} << 56;
    static constexpr uint64_t table_never_executes = uint64_t{1} << 60;
    static constexpr uint64_t table_read_only = uint64_t{1} << 62;

    explicit PageEntry(uint64_t bits) : bits_(bits) {}
    bool has(uint64_t flags) const { return (bits_ & flags) != 0; }

    uint64_t bits_ = 0;
};

} // namespace barempi::kernel::arch
