#include "liblinux/debug_memory.h"

#include "liblinux/linux.h"

namespace barempi::liblinux {
namespace {

/// Waking a word is the one call that looks at an address and does nothing to it.
bool has_content(uint64_t page) {
    return sys::kernel::wake(*pointer_to<std::atomic<uint32_t>>(page), 0) >= 0;
}

class Lister {
  public:
    Lister(uint64_t from, formats::debug::Mailbox& result) : next_(from), result_(result) {
        result_.range_count = result_.rest = 0;
    }

    /// The ranges must come in ascending order.
    void add(Range range) {
        next_ = std::max(next_, align_down(range.begin, sys::page_size));
        for (; next_ < range.end && result_.rest == 0; next_ += sys::page_size) {
            uint64_t& count = result_.range_count;
            if (pages_left_-- == 0 || count == result_.ranges.size()) {
                result_.rest = next_;
            } else if (has_content(next_)) {
                if (count == 0 || result_.ranges[count - 1].end != next_) {
                    result_.ranges[count++].begin = next_;
                }
                result_.ranges[count - 1].end = next_ + sys::page_size;
            }
        }
    }

  private:
    uint64_t next_;
    uint64_t pages_left_ = gib / sys::page_size; // So that mpirun soon has an answer.
    formats::debug::Mailbox& result_;
};

} // namespace

bool patch_memory(uint64_t address, Bytes data) {
    namespace kernel = sys::kernel;
    using enum sys::Access;
    constexpr auto own = sys::SpaceId::self;
    constexpr uint64_t spare = sys::layout::liblinux.begin + sys::layout::liblinux.size() / 8;
    const uint64_t first = align_down(address, sys::page_size);
    const Range page{first, first + sys::page_size};
    const Range copy{spare, spare + sys::page_size};
    if (first >= sys::layout::mappings.end || !has_content(first) ||
        !fits(address, data.size(), page.end)) {
        return false;
    }
    if (kernel::protect(own, page, all) != sys::Error::none) {
        if (kernel::map(own, copy, all) != sys::Error::none) {
            return false;
        }
        __builtin_memcpy(pointer_to(spare), pointer_to(first), sys::page_size);
        if (kernel::unmap(own, page) != sys::Error::none ||
            kernel::move(own, copy, first) != sys::Error::none) {
            return false;
        }
    }
    __builtin_memcpy(pointer_to(address), data.data(), data.size());
    return kernel::protect(own, page, read_execute) == sys::Error::none;
}

void list_memory(uint64_t from, formats::debug::Mailbox& result) {
    Lister lister(from, result);
    for (const Elf64_Phdr& header : process.headers) {
        if (const uint64_t begin = process.base + header.p_vaddr; header.p_type == PT_LOAD) {
            lister.add({begin, begin + header.p_memsz});
        }
    }
    lister.add(heap_range());
    for_each_mapping(
        [](void* context, Range range, sys::Access access) {
            if (access != sys::Access::none) {
                static_cast<Lister*>(context)->add(range);
            }
        },
        &lister);
    uint64_t stack = sys::layout::stack.end - process.stack_size; // The arguments come on top.
    while (has_content(stack - sys::page_size)) {
        stack -= sys::page_size;
    }
    lister.add({stack, sys::layout::stack.end});
}

} // namespace barempi::liblinux
