#include "libmpi/rma/action.h"

#include "libplatform/platform.h"

namespace barempi::mpi::rma {
namespace {

void gather(uint64_t base, Pieces pieces, std::byte* out) {
    for (const auto [offset, size] : pieces) {
        sys::copy(out, pointer_to(base + offset), size);
        out += size;
    }
}

void scatter(uint64_t base, Pieces pieces, const std::byte* in) {
    for (const auto [offset, size] : pieces) {
        sys::copy(pointer_to(base + offset), in, size);
        in += size;
    }
}

/// A place in the bytes of some pieces.
struct Cursor {
    uint64_t base;
    Pieces pieces;
    size_t done = 0; ///< Of the first piece.

    /// Moves on by `size` bytes, and calls `visit(memory, how far it has come, count)` for them.
    template <typename Visit> void advance(size_t size, Visit visit) {
        for (size_t moved = 0; moved < size;) {
            const size_t count = std::min<size_t>(size - moved, pieces[0].size - done);
            visit(pointer_to(base + pieces[0].offset + done), moved, count);
            moved += count;
            done += count;
            if (done == pieces[0].size) {
                *this = {base, pieces.subspan(1)};
            }
        }
    }
};

/// A pair such as MPI_SHORT_INT lies in two pieces, so the kernel needs a packed copy.
void combine(Kernel kernel, size_t element_size, Cursor place, Bytes in) {
    alignas(cache_line) std::array<std::byte, 2 * kib> packed;
    while (!in.empty()) {
        const size_t size = std::min(in.size(), packed.size() / element_size * element_size);
        Cursor(place).advance(size, [&](const std::byte* memory, size_t offset, size_t count) {
            sys::copy(packed.data() + offset, memory, count);
        });
        kernel(packed.data(), in.data(), packed.data(), size);
        place.advance(size, [&](std::byte* memory, size_t offset, size_t count) {
            sys::copy(memory, packed.data() + offset, count);
        });
        in = in.subspan(size);
    }
}

} // namespace

void apply(const Action& action, uint64_t base, channel::UpdateLock& lock, Pieces pieces, Bytes in,
           MutableBytes old) {
    const Kernel kernel = kernel_of(action);
    while (action.is_atomic && !lock.try_lock()) {
        sys::yield();
    }
    if (action.fetches) {
        gather(base, pieces, old.data());
    }
    if (kernel && pieces.size() == 1) {
        std::byte* memory = pointer_to(base + pieces[0].offset);
        kernel(memory, in.data(), memory, in.size());
    } else if (kernel) {
        combine(kernel, find_predefined(action.element)->size, {base, pieces}, in);
    } else if (action.op == MPI_REPLACE &&
               (!action.compares || std::ranges::equal(old, in.last(old.size())))) {
        scatter(base, pieces, in.data());
    }
    if (action.is_atomic) {
        lock.unlock();
    }
}

/// No element lies in more than two pieces, so one is begun only if there is room for two.
void in_batches(const Buffer& place, size_t size, size_t element_size, size_t room,
                FunctionRef<void(Pieces, size_t, size_t)> emit) {
    std::vector<Piece> pieces;
    size_t first = 0;
    size_t count = 0;
    place.for_each_block([&](uint64_t offset, size_t block) {
        for (block = std::min(block, size - first - count); block > 0;) {
            const size_t for_data = room - std::min(room, (pieces.size() + 2) * sizeof(Piece));
            const size_t most = std::max(for_data, count + element_size - 1) / element_size;
            const size_t taken = std::min(block, most * element_size - count);
            if (taken == 0) {
                emit(pieces, first, count);
                first += std::exchange(count, 0);
                pieces.clear();
                continue;
            }
            pieces.push_back({offset, taken});
            offset += taken;
            count += taken;
            block -= taken;
        }
        return first + count < size;
    });
    emit(pieces, first, count);
}

} // namespace barempi::mpi::rma
