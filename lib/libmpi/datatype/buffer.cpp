#include "libmpi/datatype/buffer.h"

#include "libplatform/copy.h"
#include "sys_floats.h"

#include <algorithm>

namespace barempi::mpi {
namespace {

/// Calls `visit(address, size)` for each block of `count` elements, until it returns false.
template <typename Visit> bool walk(const Layout& type, uint64_t base, int64_t count, Visit& visit);

template <typename Visit> // NOLINTNEXTLINE(misc-no-recursion): as deep as the program's nesting.
[[gnu::always_inline]] inline bool walk_run(const Run& run, uint64_t base, int64_t first_block,
                                            Visit& visit) {
    const Layout& part = *run.type;
    const int64_t block = part.is_dense() ? run.length * part.size : 0;
    uint64_t at = base + run.offset + first_block * run.stride;
    for (int64_t left = run.count - first_block; left > 0; left--, at += run.stride) {
        if (!(block > 0 ? visit(at + part.true_lb, block) : walk(part, at, run.length, visit))) {
            return false;
        }
    }
    return true;
}

template <typename Visit> // NOLINTNEXTLINE(misc-no-recursion)
bool walk(const Layout& type, uint64_t base, int64_t count, Visit& visit) {
    if (type.is_dense()) {
        return count == 0 || visit(base + type.true_lb, count * type.size);
    }
    for (; count > 0; count--, base += type.extent()) {
        if (type.is_solid) {
            if (!visit(base + type.true_lb, type.size)) {
                return false;
            }
            continue;
        }
        for (const Run& run : type.runs) {
            if (!walk_run(run, base, 0, visit)) {
                return false;
            }
        }
    }
    return true;
}

/// The same from the packed byte `first` on. Finding that takes a search at each level of the tree.
template <typename Visit> // NOLINTNEXTLINE(misc-no-recursion)
bool walk_from(const Layout& type, uint64_t base, int64_t count, int64_t first, Visit& visit) {
    const int64_t passed = first / type.size;
    const int64_t inside = first % type.size;
    base += passed * type.extent();
    if (inside == 0) {
        return walk(type, base, count - passed, visit);
    }
    if (type.is_solid && !visit(base + type.true_lb + inside, type.size - inside)) {
        return false;
    }
    auto run = type.is_solid
                   ? type.runs.end()
                   : std::ranges::upper_bound(type.runs, inside, {}, &Run::packed_offset) - 1;
    for (; run != type.runs.end(); ++run) {
        const int64_t block_size = run->length * run->type->size;
        const int64_t skipped = std::max<int64_t>(inside - run->packed_offset, 0);
        int64_t block = skipped / block_size;
        if (skipped % block_size != 0 &&
            !walk_from(*run->type, base + run->offset + block++ * run->stride, run->length,
                       skipped % block_size, visit)) {
            return false;
        }
        if (!walk_run(*run, base, block, visit)) {
            return false;
        }
    }
    return walk(type, base + type.extent(), count - passed - 1, visit);
}

/// Calls `visit(address, form, size)` for each number in `count` elements.
template <typename Visit> // NOLINTNEXTLINE(misc-no-recursion)
void walk_numbers(const Datatype& type, uint64_t base, int64_t count, Visit& visit) {
    for (; count > 0 && type.size > 0; count--, base += type.extent()) {
        const size_t size = type.size / type.external.parts;
        for (size_t part = 0; type.runs.empty() && part < type.external.parts; part++) {
            visit(pointer_to(base + part * size), type.external, size);
        }
        for (const Run& run : type.runs) {
            for (int64_t block = 0; block < run.count; block++) {
                walk_numbers(*run.type, base + run.offset + block * run.stride, run.length, visit);
            }
        }
    }
}

using Number = std::array<std::byte, 16>;

template <typename To, typename From> Number converted(const Number& number) {
    return std::bit_cast<Number>(static_cast<To>(std::bit_cast<From>(number)));
}

} // namespace

Buffer Buffer::of(const void* base, size_t count, const Datatype& type) {
    size_t size = 0;
    if (__builtin_mul_overflow(count, type.size, &size) || size > INT64_MAX) {
        fail(MPI_ERR_COUNT, "%zu elements of the datatype are too many", count);
    }
    if (size == 0 || type.is_dense() || (type.is_solid && count == 1)) {
        return {pointer_to(address_of(base) + type.true_lb), size};
    }
    return {pointer_to(address_of(base)), size, &type};
}

void Buffer::for_each_block(FunctionRef<bool(uint64_t, size_t)> visit) const {
    layout ? walk(*layout, address_of(data), size / layout->size, visit)
           : visit(address_of(data), size);
}

void Buffer::pack(MutableBytes out, size_t first) const {
    auto visit = [&](uint64_t address, size_t block) {
        block = std::min(block, out.size());
        sys::copy(out.data(), pointer_to(address), block);
        out = out.subspan(block);
        return !out.empty();
    };
    layout ? walk_from(*layout, address_of(data), size / layout->size, first, visit)
           : visit(address_of(data) + first, size - first);
}

void Buffer::unpack(Bytes packed, size_t first) const {
    auto visit = [&](uint64_t address, size_t block) {
        block = std::min(block, packed.size());
        sys::copy(pointer_to(address), packed.data(), block);
        packed = packed.subspan(block);
        return !packed.empty();
    };
    layout ? walk_from(*layout, address_of(data), size / layout->size, first, visit)
           : visit(address_of(data) + first, size - first);
}

void pack_external(const void* base, size_t count, const Datatype& type, std::byte* out) {
    auto visit = [&](const std::byte* address, ExternalForm form, size_t size) {
        Number number{};
        std::copy_n(address, size, number.begin());
        if (form.kind == ExternalForm::Kind::long_double) {
            number = converted<sys::arch::Float128, long double>(number);
        }
        out = std::reverse_copy(number.begin(), number.begin() + form.size, out);
    };
    walk_numbers(type, address_of(base), static_cast<int64_t>(count), visit);
}

void unpack_external(const std::byte* in, void* base, size_t count, const Datatype& type) {
    auto visit = [&](std::byte* address, ExternalForm form, size_t size) {
        Number number{};
        if (form.kind == ExternalForm::Kind::signed_integer && *in >= std::byte{0x80}) {
            number.fill(std::byte{0xff});
        }
        std::reverse_copy(in, in + form.size, number.begin());
        in += form.size;
        if (form.kind == ExternalForm::Kind::long_double) {
            number = converted<long double, sys::arch::Float128>(number);
        }
        std::copy_n(number.begin(), size, address);
    };
    walk_numbers(type, address_of(base), static_cast<int64_t>(count), visit);
}

} // namespace barempi::mpi
