// brk, mmap and their kin.
#include "liblinux/address_space.h"
#include "liblinux/linux.h"
#include "liblinux/proxy.h"

#include <linux/mman.h>

namespace barempi::liblinux {
namespace {

namespace kernel = sys::kernel;
using sys::Error;
using sys::page_size;
constexpr auto self = sys::SpaceId::self;

struct KernelPages {
    /// A request for more than the node has is refused without first zeroing all that it has.
    static bool map(Range range, sys::Access access) {
        return range.size() / page_size <= kernel::info().total_pages &&
               kernel::map(self, range, access) == Error::none;
    }

    static bool map_after_reclaim(Range range, sys::Access access) {
        if (process.block) {
            proxy::ask(proxy::Kind::reclaim, 0);
        }
        if (map(range, access)) {
            return true;
        }
        if (process.block) {
            proxy::tell(proxy::Kind::out_of_memory, range.size() / kib);
        }
        return false;
    }

    static bool unmap(Range range) { return kernel::unmap(self, range) == Error::none; }

    static bool protect(Range range, sys::Access access) {
        return kernel::protect(self, range, access) == Error::none;
    }

    static void zero(Range range) { __builtin_memset(pointer_to(range.begin), 0, range.size()); }
};

constinit AddressSpace<KernelPages> space;

sys::Access access_of(uint64_t protection) {
    return sys::make_access((protection & PROT_READ) != 0, (protection & PROT_WRITE) != 0,
                            (protection & PROT_EXEC) != 0);
}

std::optional<Range> pages_of(const Call& call) {
    const uint64_t address = call.arguments[0];
    const uint64_t size = call.arguments[1];
    if (address % page_size != 0 || size == 0 || !fits(address, size, sys::layout::process_size)) {
        return std::nullopt;
    }
    return Range{address, address + align_up(size, page_size)};
}

int64_t map(const Call& call) {
    const uint64_t size = call.arguments[1];
    const sys::Access access = access_of(call.arguments[2]);
    const int flags = call.integer(3);
    if (size == 0) {
        return -EINVAL;
    }
    if ((flags & MAP_ANONYMOUS) == 0) {
        return -ENODEV;
    }
    if (size > sys::layout::mappings.size()) {
        return -ENOMEM;
    }
    if ((flags & (MAP_FIXED | MAP_FIXED_NOREPLACE)) == 0) {
        auto address = space.map(align_up(size, page_size), access);
        return address ? static_cast<int64_t>(*address) : -ENOMEM;
    }
    auto range = pages_of(call);
    if (!range) {
        return -EINVAL;
    }
    if ((flags & MAP_FIXED_NOREPLACE) != 0 && !space.is_unused(*range)) {
        return -EEXIST;
    }
    return space.map_fixed(*range, access) ? static_cast<int64_t>(range->begin) : -ENOMEM;
}

} // namespace

void start_memory() {
    // What a server frees belongs to the next job.
    const uint64_t spare_budget = process.block ? 32 * mib : 0;
    space.start({process.heap, sys::layout::program.end}, sys::layout::mappings, spare_budget);
}

Answer memory_call(const Call& call) {
    switch (call.number) {
    case __NR_brk:
        return space.set_break(call.arguments[0]);
    case __NR_mmap:
        return map(call);
    case __NR_munmap:
        if (auto range = pages_of(call)) {
            space.unmap(*range);
            return 0;
        }
        return -EINVAL;
    case __NR_mprotect:
        if (auto range = pages_of(call)) {
            return space.is_in_use(*range) && space.protect(*range, access_of(call.arguments[2]))
                       ? 0
                       : -ENOMEM;
        }
        return call.arguments[1] == 0 ? 0 : -EINVAL;
    case __NR_madvise: // All advice is only that, but for this one, which would have to zero.
        return call.integer(2) == MADV_DONTNEED ? -EINVAL : 0;
    case __NR_mlock: // Nothing is ever paged out.
    case __NR_munlock:
    case __NR_mlockall:
    case __NR_munlockall:
        return 0;
    default:
        return std::nullopt;
    }
}

} // namespace barempi::liblinux
