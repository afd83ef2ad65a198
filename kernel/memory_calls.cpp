// The calls that change or fill page tables. The kernel runs with interrupts off, so each call does
// a bounded amount of work, and returns how many bytes it dealt with.
#include "kernel/calls.h"

namespace barempi::kernel::calls {
namespace {

constexpr uint64_t largest_contiguous = 4 * mib;

/// The first three arguments of most of these calls.
struct Region {
    Space& space;
    UserAddress address;
    uint64_t size;

    Range range() const { return {address.value, address.value + size}; }
};

/// Checks that a range is aligned, and lies where a process may have pages of its own.
Error check_range(uint64_t address, uint64_t size, uint64_t alignment = page_size) {
    if (address % alignment != 0 || size % alignment != 0 || size == 0) {
        return Error::invalid;
    }
    if (address < sys::layout::program.begin || !fits(address, size, sys::layout::node_info)) {
        return Error::bad_address;
    }
    return Error::none;
}

Result<Region, Error> region_of(const Caller& caller, uint64_t alignment = page_size) {
    auto space = caller.target();
    const uint64_t address = caller.arguments[1];
    const uint64_t size = caller.arguments[2];
    if (!space) {
        return space.error();
    }
    if (const Error error = check_range(address, size, alignment); error != Error::none) {
        return error;
    }
    return Region{**space, {address}, size};
}

Access access_of(const Caller& caller) {
    const uint64_t bits = caller.arguments[3];
    return sys::make_access((bits & 1) != 0, (bits & 2) != 0, (bits & 4) != 0);
}

CallResult flush_if_changed(Space& space, Result<Stale, Error> stale) {
    space.flush_translations(stale ? *stale : Stale::none);
    return stale ? CallResult(success) : stale.error();
}

/// A promise takes no memory but that of its tables, of which it needs at most this much.
constexpr uint64_t tables_size = 4 * page_size;

CallResult promise(const Region& region, Access access) {
    Pages& pages = region.space.pages();
    const uint64_t bite = std::min(region.size, gib - region.address.value % gib);
    const uint64_t hole = pages.extent(region.address, bite, false);
    if (hole == 0) {
        return pages.extent(region.address, std::min(bite, largest_contiguous), true);
    }
    return Memory::can_spare(tables_size, region.space.rights().priority) &&
                   pages.insert(region.address, hole, {{}, access, Backing::promised}) == hole
               ? CallResult(hole)
               : Error::no_memory;
}

/// Gives a space what another has from `address` on, as far as one entry of its tables reaches, or
/// one page that has to be copied. Returns that size.
CallResult copy_piece(Space& source, const Region& to) {
    Pages& pages = to.space.pages();
    auto mapping = source.pages().lookup(to.address);
    const uint64_t rest = std::min(to.size, source.pages().rest_of_entry(to.address));
    if (!mapping || pages.lookup(to.address)) {
        return mapping ? pages.extent(to.address, rest, true) : rest;
    }
    if (!Memory::can_spare(tables_size + page_size, to.space.rights().priority)) {
        return Error::no_memory;
    }
    const bool is_copied = mapping->backing == Backing::owned;
    const uint64_t size = is_copied ? page_size : pages.extent(to.address, rest, false);
    if (is_copied) {
        const Physical frame =
            Memory::allocate_for({}, page_size, sys::Placement::anywhere, to.space.home())->first;
        __builtin_memcpy(Memory::at(frame), Memory::at(mapping->frame), page_size);
        mapping->frame = frame;
        if (allows(mapping->access, Access::read_execute)) {
            arch::publish_code(frame, page_size);
        }
    }
    return pages.insert(to.address, size, *mapping);
}

} // namespace

CallResult map(const Caller& caller) {
    auto region = region_of(caller);
    if (!region) {
        return region.error();
    }
    Pages& pages = region->space.pages();
    const sys::Placement placement{caller.arguments[4]};
    if (placement == sys::Placement::on_touch) {
        return promise(*region, access_of(caller));
    }
    const bool contiguous = placement == sys::Placement::contiguous;
    const uint64_t bite = std::min(region->size, largest_contiguous);
    const uint64_t hole = pages.extent(region->address, bite, false);
    if (contiguous && hole != region->size) {
        return Error::invalid;
    }
    if (hole == 0) {
        return pages.extent(region->address, bite, true);
    }
    auto run = Memory::can_spare(hole, region->space.rights().priority)
                   ? Memory::allocate_for(region->address, hole, placement, region->space.home())
                   : std::nullopt;
    if (!run) {
        return Error::no_memory;
    }

    unlock_kernel();
    Memory::zero(*run);
    lock_kernel();

    // A space is destroyed only by the first process, so if the caller lives, the target does.
    uint64_t done = 0;
    if (this_core().running) {
        done = pages.insert(region->address, run->size,
                            {run->first, access_of(caller), Backing::owned});
    }
    if (done == run->size) {
        return done;
    }
    Memory::free({run->first + done, run->size - done});
    // If another thread has mapped a page here meanwhile, the next call passes over it.
    const bool overtaken = this_core().running && pages.lookup(region->address + done);
    return overtaken && !contiguous ? CallResult(done) : Error::no_memory;
}

CallResult lend(const Caller& caller) {
    auto region = region_of(caller);
    const UserAddress source{caller.arguments[4]};
    if (!region) {
        return region.error();
    }
    const Space& lender = caller.thread.space;
    auto first = lender.resolve(source, Access::read);
    if (!first || !source.aligned(page_size)) {
        return Error::bad_address;
    }
    const uint64_t bite =
        std::min(region->size, large_page_size - region->address.value % large_page_size);
    uint64_t size = page_size;
    while (size < bite && lender.resolve(source + size, Access::read) == *first + size) {
        size += page_size;
    }
    Pages& pages = region->space.pages();
    if (pages.extent(region->address, size, false) != size) {
        return Error::invalid;
    }
    const Mapping mapping{*first, access_of(caller), Backing::borrowed};
    if (allows(mapping.access, Access::read_execute)) {
        arch::publish_code(*first, size);
    }
    return pages.insert(region->address, size, mapping) == size ? CallResult(size)
                                                                : Error::no_memory;
}

CallResult map_device(const Caller& caller) {
    auto region = region_of(caller);
    const Physical device{caller.arguments[3]};
    if (!region) {
        return region.error();
    }
    Pages& pages = region->space.pages();
    if (!device.aligned(page_size) || !fits(device.value, region->size, arch::physical_limit) ||
        pages.extent(region->address, region->size, false) != region->size) {
        return Error::invalid;
    }
    const Mapping mapping{device, Access::read_write, Backing::device};
    return pages.insert(region->address, region->size, mapping) == region->size
               ? CallResult(region->size)
               : Error::no_memory;
}

CallResult unmap(const Caller& caller) {
    auto space = caller.target();
    if (!space) {
        return space.error();
    }
    if (caller.arguments[2] > sys::max_unmap_ranges) {
        return Error::invalid;
    }
    std::array<Range, sys::max_unmap_ranges> room;
    const auto ranges = std::span(room).first(caller.arguments[2]);
    if (!caller.thread.space.read({caller.arguments[1]}, std::as_writable_bytes(ranges))) {
        return Error::bad_address;
    }
    for (Range range : ranges) {
        if (const Error error = check_range(range.begin, range.size()); error != Error::none) {
            return error;
        }
    }
    return flush_if_changed(**space, (*space)->pages().remove(ranges));
}

CallResult move(const Caller& caller) {
    auto region = region_of(caller);
    const UserAddress to{caller.arguments[3]};
    if (!region) {
        return region.error();
    }
    if (const Error error = check_range(to.value, region->size); error != Error::none) {
        return error;
    }
    const Error error = region->space.pages().move(region->range(), to);
    region->space.flush_translations(Stale::tables);
    return error == Error::none ? CallResult(success) : error;
}

CallResult protect(const Caller& caller) {
    auto region = region_of(caller);
    if (!region) {
        return region.error();
    }
    Pages& pages = region->space.pages();
    // Data that becomes code, such as a copy of a library, must reach the instruction cache.
    for (uint64_t done = 0;
         allows(access_of(caller), Access::read_execute) && done < region->size;) {
        if (const auto page = region->space.resolve(region->address + done, Access::read)) {
            arch::publish_code(*page, page_size);
        }
        done += page_size;
        done += pages.extent(region->address + done, region->size - done, false);
    }
    return flush_if_changed(region->space, pages.protect(region->range(), access_of(caller)));
}

CallResult translate(const Caller& caller) {
    auto frame = caller.thread.space.resolve({caller.arguments[0]}, Access::read);
    return frame ? CallResult(frame->value) : Error::bad_address;
}

CallResult space_write(const Caller& caller) {
    auto region = region_of(caller, 1);
    if (!region) {
        return region.error();
    }
    auto target = region->space.pages().lookup(region->address);
    if (!target || target->backing != Backing::owned) {
        return Error::bad_address;
    }
    const uint64_t size = std::min(region->size, page_size - region->address.value % page_size);
    const MutableBytes memory(static_cast<std::byte*>(Memory::at(target->frame)), size);
    if (!caller.thread.space.read({caller.arguments[3]}, memory)) {
        return Error::bad_address;
    }
    if (allows(target->access, Access::read_execute)) {
        arch::publish_code(target->frame, size);
    }
    return size;
}

CallResult space_copy(const Caller& caller) {
    constexpr unsigned most_pieces = 64;
    auto region = region_of(caller);
    Space* source = Space::find(sys::SpaceId{caller.arguments[3]});
    if (!region || !source) {
        return region ? Error::invalid : region.error();
    }
    uint64_t done = 0;
    for (unsigned count = 0; count < most_pieces && done < region->size; count++) {
        const CallResult piece =
            copy_piece(*source, {region->space, region->address + done, region->size - done});
        if (!piece) {
            return piece;
        }
        done += *piece;
    }
    return done;
}

} // namespace barempi::kernel::calls
