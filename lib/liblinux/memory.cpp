// brk, mmap and their kin.
#include "liblinux/address_space.h"
#include "liblinux/descriptors.h"
#include "liblinux/emulator.h"
#include "liblinux/mutex.h"
#include "liblinux/proxy.h"

#include <linux/fcntl.h>
#include <linux/mman.h>

namespace barempi::liblinux {
namespace {

namespace kernel = sys::kernel;
using sys::Error;
using sys::page_size;
constexpr auto self = sys::SpaceId::self;

constinit std::atomic<uint64_t> peak = 0;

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

constinit Mutex space_lock;
constinit AddressSpace<KernelPages> space;

/// The address space, for the time of one expression.
struct Locked {
    Locked() = default;
    Locked(const Locked&) = delete;
    Locked& operator=(const Locked&) = delete;
    ~Locked() { peak = std::max(peak.load(), space.size()); }

    AddressSpace<KernelPages>* operator->() const { return &space; }

    Holding holding{space_lock};
};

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

int64_t map_memory(const Call& call, sys::Access access) {
    const uint64_t size = call.arguments[1];
    const int flags = call.integer(3);
    if (size == 0) {
        return -EINVAL;
    }
    if (size > sys::layout::mappings.size()) {
        return -ENOMEM;
    }
    const Locked locked;
    if ((flags & (MAP_FIXED | MAP_FIXED_NOREPLACE)) == 0) {
        auto address = space.map(align_up(size, page_size), access);
        if (address && access != sys::Access::none) {
            emulator::widen_tlb_for({*address, *address + size});
        }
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

/// A mapping of a file is a copy, made at once. So it cannot be one that writes back.
int64_t map(const Call& call) {
    const sys::Access access = access_of(call.arguments[2]);
    const int flags = call.integer(3);
    const auto offset = static_cast<int64_t>(call.arguments[5]);
    const Descriptor file = descriptor_at(call.integer(4));
    if ((flags & MAP_ANONYMOUS) != 0 || file.kind == Descriptor::Kind::zero) {
        return map_memory(call, access);
    }
    if (!file.is_host() || ((flags & MAP_SHARED) != 0 && allows(access, sys::Access::read_write))) {
        return file ? -ENODEV : -EBADF;
    }
    if ((file.flags & O_ACCMODE) == O_WRONLY || offset < 0 || offset % page_size != 0) {
        return offset < 0 || offset % page_size != 0 ? -EINVAL : -EACCES;
    }
    const int64_t address = map_memory(call, sys::Access::read_write);
    if (address < 0) {
        return address;
    }
    const Range range{static_cast<uint64_t>(address),
                      address + align_up(call.arguments[1], page_size)};
    for (int64_t done = 0, got = 1; got > 0 && static_cast<uint64_t>(done) < range.size();
         done += got) {
        got = read_from(file, {pointer_to(range.begin + done), range.size() - done}, offset + done);
        if (got < 0) {
            Locked()->unmap(range);
            return got;
        }
    }
    return Locked()->protect(range, access) ? address : -ENOMEM;
}

} // namespace

uint64_t peak_memory() {
    return peak;
}

void start_memory() {
    // What a server frees belongs to the next job.
    const uint64_t spare_budget = process.block ? 32 * mib : 0;
    const uint64_t skew = process.block ? emulator::skew_for(process.block->facts.slot) : 0;
    space.start({process.heap + skew, sys::layout::program.end},
                {sys::layout::mappings.begin + skew, sys::layout::mappings.end}, spare_budget);
}

Answer memory_call(const Call& call) {
    switch (call.number) {
    case __NR_brk:
        return Locked()->set_break(call.arguments[0]);
    case __NR_mmap:
        return map(call);
    case __NR_munmap:
        if (auto range = pages_of(call)) {
            Locked()->unmap(*range);
            return 0;
        }
        return -EINVAL;
    case __NR_mprotect:
        if (auto range = pages_of(call)) {
            const Locked locked;
            return space.is_in_use(*range) && space.protect(*range, access_of(call.arguments[2]))
                       ? 0
                       : -ENOMEM;
        }
        return call.arguments[1] == 0 ? 0 : -EINVAL;
    case __NR_madvise: // All advice is only that, but for this one, which would have to zero.
        return call.integer(2) == MADV_DONTNEED ? -EINVAL : 0;
    case __NR_msync:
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
