#include "server/core/shared_memory.h"

#include "libsys/kernel.h"
#include "server/core/die.h"

#include <utility>

namespace barempi::core {
namespace {

namespace kernel = sys::kernel;
using sys::Error;
using sys::page_size;

constexpr Range devices{sys::layout::shared.end - 8 * gib, sys::layout::shared.end};

/// Returns the physical address of a range, or 0 if it is not contiguous. It checks the page
/// tables, instead of trusting the allocator.
uint64_t physical_if_contiguous(Range range) {
    const uint64_t first = *kernel::translate(range.begin);
    for (uint64_t offset = page_size; offset < range.size(); offset += page_size) {
        if (*kernel::translate(range.begin + offset) != first + offset) {
            return 0;
        }
    }
    return first;
}

} // namespace

SharedArena::SharedArena() {
    (void)free_.add({sys::layout::shared.begin, devices.begin});
}

void SharedArena::serve(sys::SpaceId proxy) {
    proxy_ = proxy;
    next_device_ = devices.begin;
    std::ranges::transform(allocations_, is_orphan_.begin(),
                           [](Range allocation) { return allocation != Range{}; });
    has_orphans_ = true;
}

void SharedArena::release_orphans() {
    for (size_t index = 0; has_orphans_ && index < most_allocations; index++) {
        if (std::exchange(is_orphan_[index], false)) {
            release(allocations_[index]);
        }
    }
    has_orphans_ = false;
}

CoreReply SharedArena::allocate(uint64_t size, sys::Placement placement) {
    CoreReply reply = reserve(size);
    if (reply.failure != Failure::none) {
        return reply;
    }
    const Range pages{reply.address, reply.address + align_up(size, page_size)};
    if (const Failure failure = commit(pages, placement); failure != Failure::none) {
        release(pages);
        return {failure};
    }
    reply.physical = placement == sys::Placement::contiguous ? physical_if_contiguous(pages) : 0;
    return reply;
}

CoreReply SharedArena::reserve(uint64_t size) {
    auto* record = std::ranges::find(allocations_, Range{});
    if (size == 0 || record == allocations_.end() ||
        size / page_size > kernel::info().free_pages.load(std::memory_order_relaxed)) {
        return {Failure::no_memory};
    }
    auto range = free_.take(align_up(size, page_size),
                            size >= sys::large_page_size ? sys::large_page_size : page_size);
    if (!range) {
        return {Failure::no_memory};
    }
    *record = *range;
    return {.address = range->begin};
}

Failure SharedArena::commit(Range slice, sys::Placement placement) {
    if (!find(slice) || slice.size() > slice_size) {
        return Failure::invalid;
    }
    const sys::Access access = sys::Access::read_write;
    if (kernel::map(sys::SpaceId::self, slice, access, placement) != Error::none ||
        kernel::lend(proxy_, slice, access, slice.begin) != Error::none) {
        unmap(slice);
        return Failure::no_memory;
    }
    return Failure::none;
}

CoreReply SharedArena::map_device(Range physical) {
    const uint64_t address = align_up(
        next_device_, physical.size() >= sys::large_page_size ? sys::large_page_size : page_size);
    if (!fits(address, physical.size(), devices.end) ||
        kernel::map_device(proxy_, {address, address + physical.size()}, physical.begin) !=
            Error::none) {
        return {Failure::invalid};
    }
    next_device_ = address + physical.size();
    return {.address = address};
}

std::optional<Range> SharedArena::find(Range range) const {
    const auto* found = std::ranges::find_if(allocations_, [&](Range allocation) {
        return allocation.covers(range) && range.begin < allocation.end && range.begin <= range.end;
    });
    return found == allocations_.end() ? std::nullopt : std::optional(*found);
}

/// This cannot fail: no large page reaches past a slice, so none has to be split.
void SharedArena::unmap(Range pages) const {
    kernel::unmap(proxy_, pages);
    kernel::unmap(sys::SpaceId::self, pages);
}

void SharedArena::release(Range allocation) {
    auto* record = std::ranges::find(allocations_, allocation);
    if (record == allocations_.end() || free_.overlaps(allocation)) {
        die("the shared memory at ", Hex{allocation.begin}, " is released, but is not allocated");
    }
    unmap(allocation);
    (void)free_.add(allocation);
    *record = {};
}

} // namespace barempi::core
