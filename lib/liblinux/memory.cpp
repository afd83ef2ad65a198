// brk, mmap and their kin.
#include "libemulator/tlb.h"
#include "liblinux/address_space.h"
#include "liblinux/descriptors.h"

#include <linux/mman.h>

namespace barempi::liblinux {
namespace {

namespace kernel = sys::kernel;
using sys::Error;
using sys::page_size;
constexpr auto self = sys::SpaceId::self;

constinit std::atomic<uint64_t> peak = 0;
/// The tree of areas grows in the upper half of liblinux's own addresses.
constinit uint64_t tree_end = sys::layout::liblinux.begin + sys::layout::liblinux.size() / 2;

struct KernelPages {
    /// A request for more than the node has is refused without first zeroing all that it has.
    static bool map(Range range, Use use) {
        const auto placement = use.on_touch ? sys::Placement::on_touch : sys::Placement::anywhere;
        return (use.on_touch || range.size() / page_size <= kernel::info().total_pages) &&
               kernel::map(self, range, use.access, placement) == Error::none;
    }

    static bool map_after_reclaim(Range range, Use use) {
        if (process.block) {
            proxy::ask(proxy::Kind::reclaim, 0);
        }
        if (map(range, use)) {
            return true;
        }
        if (process.block) {
            proxy::tell(proxy::Kind::out_of_memory, range.size() / kib);
        }
        return false;
    }

    static MutableBytes more() {
        const Range page{tree_end, tree_end + page_size};
        if (!sys::layout::liblinux.covers(page) ||
            !map(page, {Use::Kind::anonymous, sys::Access::read_write})) {
            return {};
        }
        tree_end = page.end;
        return {pointer_to(page.begin), page_size};
    }

    static bool unmap(std::span<const Range> ranges) {
        return kernel::unmap_all(self, ranges) == Error::none;
    }

    static bool move(Range range, uint64_t to) {
        return kernel::move(self, range, to) == Error::none;
    }

    static bool protect(Range range, sys::Access access) {
        return kernel::protect(self, range, access) == Error::none;
    }

    static void zero(Range range) { __builtin_memset(pointer_to(range.begin), 0, range.size()); }

    static void copy(Range range, uint64_t to) {
        __builtin_memcpy(pointer_to(to), pointer_to(range.begin), range.size());
    }
};

constinit Mutex space_lock;
constinit AddressSpace<KernelPages> space;

/// Holds the lock of the address space while it exists. A temporary locks it for one expression.
struct Locked {
    Locked() = default;
    Locked(const Locked&) = delete;
    Locked& operator=(const Locked&) = delete;
    ~Locked() { peak = std::max(peak.load(), space.size()); }

    AddressSpace<KernelPages>* operator->() const { return &space; }

    LockGuard guard{space_lock};
};

sys::Access access_of(uint64_t protection) {
    return sys::make_access((protection & PROT_READ) != 0, (protection & PROT_WRITE) != 0,
                            (protection & PROT_EXEC) != 0);
}

std::optional<Range> pages_at(uint64_t address, uint64_t size) {
    if (address % page_size != 0 || size == 0 || !fits(address, size, sys::layout::process_size)) {
        return std::nullopt;
    }
    return Range{address, address + align_up(size, page_size)};
}

std::optional<Range> pages_of(const Call& call) {
    return pages_at(call.arguments[0], call.arguments[1]);
}

/// Makes the result of a call that has placed a mapping, or has found no room for it.
int64_t placed(std::optional<uint64_t> address, uint64_t size, Use use) {
    if (address && use.access != sys::Access::none && use.kind != Use::Kind::lent &&
        !use.on_touch) {
        emulator::grow_tlb_for({*address, *address + size});
    }
    return address ? static_cast<int64_t>(*address) : -ENOMEM;
}

int64_t map_memory(const Call& call, Use use) {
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
        return placed(space.map(align_up(size, page_size), use), size, use);
    }
    auto range = pages_of(call);
    if (!range) {
        return -EINVAL;
    }
    if ((flags & MAP_FIXED_NOREPLACE) != 0 && !space.is_unused(*range)) {
        return -EEXIST;
    }
    return space.map_fixed(*range, use) ? static_cast<int64_t>(range->begin) : -ENOMEM;
}

/// Maps pages of the node's cache, which all ranks then share. Returns nothing if the file is not
/// to be had there. Pages beyond its end stay unmapped.
Answer map_from_cache(const Call& call, const CachedFile& file, sys::Access access) {
    const int64_t address = map_memory(call, {Use::Kind::lent, access});
    const uint64_t offset = call.arguments[5];
    if (address < 0 || offset >= file.size) {
        return address;
    }
    const auto begin = static_cast<uint64_t>(address);
    const formats::FileMapping mapping{
        {begin, begin + align_up(std::min(call.arguments[1], file.size - offset), page_size)},
        offset,
        access == sys::Access::read_execute ? 1U : 0U};
    if (proxy::ask_files({formats::FileRequest::Kind::map, file.number, {process.space}},
                         {bytes_of(mapping)}) == 0) {
        return address;
    }
    if ((call.integer(3) & MAP_FIXED) == 0) {
        Locked()->unmap({begin, begin + align_up(call.arguments[1], page_size)});
    }
    return std::nullopt;
}

/// The C library reserves up to 128 MiB for a thread's heap in this way, and then opens it as
/// `malloc` needs it. That is not the program's wish for memory that may be missing.
bool is_on_touch(const Call& call) {
    const bool is_thread_heap = call.arguments[2] == PROT_NONE && call.arguments[1] <= 128 * mib;
    return process.overcommits() || ((call.integer(3) & MAP_NORESERVE) != 0 && !is_thread_heap);
}

/// The code and constants of a library are shared; the dynamic linker marks them MAP_DENYWRITE. Any
/// other mapping of a file is a copy, made at once. So it cannot be one that writes back.
int64_t map(const Call& call) {
    const sys::Access access = access_of(call.arguments[2]);
    const int flags = call.integer(3);
    const auto offset = static_cast<int64_t>(call.arguments[5]);
    const FileRef file = (flags & MAP_ANONYMOUS) != 0 ? FileRef() : file_at(call.integer(4));
    if ((flags & MAP_ANONYMOUS) != 0 || (file && file->kind == OpenFile::Kind::zero)) {
        const Use::Kind kind = (flags & MAP_SHARED) != 0  ? Use::Kind::shared
                               : (flags & MAP_STACK) != 0 ? Use::Kind::stack
                                                          : Use::Kind::anonymous;
        return map_memory(call, {kind, access, is_on_touch(call)});
    }
    if (!file || !file->is_file() ||
        ((flags & MAP_SHARED) != 0 && allows(access, sys::Access::read_write))) {
        return file ? -ENODEV : -EBADF;
    }
    if (!file->is_readable() || offset < 0 || offset % page_size != 0) {
        return offset < 0 || offset % page_size != 0 ? -EINVAL : -EACCES;
    }
    if ((flags & MAP_DENYWRITE) != 0 &&
        (access == sys::Access::read || access == sys::Access::read_execute)) {
        const auto cached = file->as_cached();
        if (const Answer address = cached ? map_from_cache(call, *cached, access) : std::nullopt) {
            return *address;
        }
    }
    const int64_t address = map_memory(call, {Use::Kind::file, sys::Access::read_write});
    if (address < 0) {
        return address;
    }
    const Range range{static_cast<uint64_t>(address),
                      address + align_up(call.arguments[1], page_size)};
    for (int64_t done = 0, got = 1; got > 0 && static_cast<uint64_t>(done) < range.size();
         done += got) {
        got =
            read_from(*file, {pointer_to(range.begin + done), range.size() - done}, offset + done);
        if (got < 0) {
            Locked()->unmap(range);
            return got;
        }
    }
    return Locked()->protect(range, access) ? address : -ENOMEM;
}

int64_t remap(const Call& call) {
    const int flags = call.integer(3);
    const bool is_fixed = flags == (MREMAP_MAYMOVE | MREMAP_FIXED);
    const auto old = pages_of(call);
    const auto wanted = pages_at(is_fixed ? call.arguments[4] : 0, call.arguments[2]);
    if (!old || !wanted || (is_fixed ? old->overlaps(*wanted) : (flags & ~MREMAP_MAYMOVE) != 0)) {
        return -EINVAL;
    }
    const uint64_t size = wanted->size();
    const Range kept{old->begin, old->begin + std::min(old->size(), size)};
    const Locked locked;
    const auto use = space.use_of(kept);
    if (!use || use->kind == Use::Kind::lent) {
        return use ? -EINVAL : -EFAULT;
    }
    if (size > kept.size() && (use->kind == Use::Kind::file || use->kind == Use::Kind::edited)) {
        return -ENOMEM; // The file is no longer at hand.
    }
    if (kept != *old) {
        space.unmap({kept.end, old->end});
    }
    if (is_fixed) {
        return space.move(kept, *wanted) ? static_cast<int64_t>(wanted->begin) : -ENOMEM;
    }
    return placed(size == kept.size() ? kept.begin : space.grow(kept, size, flags != 0), size,
                  *use);
}

/// Advice that a node follows by doing nothing: it has no paging and no core dumps.
constexpr std::array idle_advice{
    MADV_NORMAL,   MADV_RANDOM,        MADV_SEQUENTIAL,    MADV_WILLNEED,  MADV_FREE,
    MADV_DONTFORK, MADV_DOFORK,        MADV_KEEPONFORK,    MADV_MERGEABLE, MADV_UNMERGEABLE,
    MADV_HUGEPAGE, MADV_NOHUGEPAGE,    MADV_DONTDUMP,      MADV_DODUMP,    MADV_COLD,
    MADV_PAGEOUT,  MADV_POPULATE_READ, MADV_POPULATE_WRITE};

/// Other advice must fail: glibc takes the success of MADV_GUARD_INSTALL for a guard page.
int64_t advise(const Call& call) {
    const int advice = call.integer(2);
    const bool discards = advice == MADV_DONTNEED || advice == MADV_DONTNEED_LOCKED;
    if (!discards && std::ranges::count(idle_advice, advice) == 0) {
        return -EINVAL;
    }
    const auto range = pages_of(call);
    if (!range) {
        return call.arguments[0] % page_size == 0 && call.arguments[1] == 0 ? 0 : -EINVAL;
    }
    const Locked locked;
    if (!space.is_in_use(*range)) {
        return -ENOMEM;
    }
    return !discards || space.discard(*range, address_of(&call)) ? 0 : -EINVAL;
}

} // namespace

uint64_t peak_memory() {
    return peak;
}

int64_t map_anonymous(uint64_t size) {
    return map_memory({__NR_mmap, {0, size}}, {Use::Kind::anonymous, sys::Access::read_write});
}

Range heap_range() {
    return Locked()->heap();
}

void for_each_mapping(void (*visit)(void* context, Range range, sys::Access access),
                      void* context) {
    Locked()->for_each_mapping([&](Area area) { visit(context, area.range, area.use.access); });
}

void start_memory() {
    // A server keeps no spare memory, because the next job needs what it frees.
    const uint64_t spare_budget = process.block ? 32 * mib : 0;
    const uint64_t skew = process.block ? emulator::skew_for(process.block->facts.slot) : 0;
    space.start({process.heap + skew, sys::layout::program.end},
                {sys::layout::mappings.begin + skew, sys::layout::mappings.end}, spare_budget,
                process.overcommits());
}

void adopt_memory(Range range, bool on_touch) {
    space.adopt({align_up(range.begin, page_size), align_up(range.end, page_size)}, on_touch);
}

bool is_mapped(uint64_t address) {
    const Locked locked;
    const Range page{align_down(address, page_size), align_down(address, page_size) + page_size};
    return sys::layout::mappings.overlaps(page)
               ? space.is_in_use(page)
               : address >= address_of(process.headers.data()) && address < space.heap().end;
}

bool freeze_memory() {
    space_lock.lock();
    space.shrink();
    bool can_be_copied = true;
    space.for_each_mapping([&](Area area) { can_be_copied &= area.use.kind != Use::Kind::shared; });
    if (!can_be_copied) {
        thaw_memory();
    }
    return can_be_copied;
}

void thaw_memory() {
    space_lock.unlock();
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
    case __NR_mremap:
        return remap(call);
    case __NR_madvise:
        return advise(call);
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
