#include "libsys/copy.h"

#include "libsys/platform.h"
#include "sys_arch.h"

namespace barempi::sys {
namespace {

/// A turn of the loop costs an emulator as much as several moves, so it makes 64. It costs far more
/// if the code crosses a page, where QEMU cannot chain its blocks (translator_use_goto_tb).
[[gnu::noinline, gnu::aligned(2048)]] void move_words(std::byte* to, const std::byte* from,
                                                      size_t size) {
    constexpr size_t stride = 64 * sizeof(uint64_t);
    for (; size >= stride; size -= stride, to += stride, from += stride) {
#pragma GCC unroll 64
        for (size_t offset = 0; offset < stride; offset += sizeof(uint64_t)) {
            uint64_t word = 0;
            std::memcpy(&word, from + offset, sizeof word);
            asm("" : "+r"(word)); // Or the compiler would turn this into vectors, or into memcpy.
            std::memcpy(to + offset, &word, sizeof word);
        }
    }
    std::memcpy(to, from, size);
}

/// QEMU's TLB is direct-mapped, with as few as 64 entries. Two ranks of one program often have
/// their buffers at the same address.
bool share_entries(const std::byte* one, const std::byte* other) {
    constexpr uint64_t tlb_reach = 64 * page_size;
    return (address_of(one) - address_of(other) + page_size) % tlb_reach < 2 * page_size;
}

/// Where every single move would miss, it takes a detour through a page that has another entry.
void* copy_words(void* destination, const void* source, size_t size) {
    auto* to = static_cast<std::byte*>(destination);
    const auto* from = static_cast<const std::byte*>(source);
    if (!share_entries(to, from)) {
        move_words(to, from, size);
        return destination;
    }
    alignas(4 * page_size) static std::array<std::byte, 4 * page_size> detours;
    for (size_t piece = 0; size > 0; size -= piece, to += piece, from += piece) {
        piece = std::min(size, page_size - address_of(to) % page_size);
        std::byte* detour = detours.data() + (address_of(to) / page_size + 2) % 4 * page_size;
        move_words(detour, from, piece);
        move_words(to, detour, piece);
    }
    return destination;
}

Nanoseconds best_time(detail::CopyRoutine routine, void* to, const void* from, size_t size) {
    Nanoseconds best = never;
    for (int round = 0; round < 8; round++) {
        const Nanoseconds start = now();
        routine(to, from, size);
        best = std::min(best, now() - start);
    }
    return best;
}

void* choose_and_copy(void* to, const void* from, size_t size) {
    constexpr size_t sample = 16 * kib;
    static std::array<std::byte, 2 * sample> scratch;
    std::byte* half = scratch.data() + sample;
    const bool words_win = best_time(copy_words, scratch.data(), half, sample) <
                           best_time(std::memcpy, scratch.data(), half, sample);
    const detail::CopyRoutine routine = words_win ? copy_words : std::memcpy;
    detail::long_copy.store(routine, std::memory_order_relaxed);
    return routine(to, from, size);
}

} // namespace

bool would_collide(const std::byte* one, const std::byte* other) {
    static const bool is_emulated = arch::is_emulated();
    return is_emulated && share_entries(one, other);
}

constinit std::atomic<detail::CopyRoutine> detail::long_copy = choose_and_copy;

} // namespace barempi::sys
