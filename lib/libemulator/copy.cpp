#include "libemulator/copy.h"

#include "libemulator/tuning.h"
#include "sys_arch.h"

#include <cstring>
#include <unistd.h>

namespace barempi::emulator {
namespace {

using sys::page_size;

/// Under emulation one iteration of a loop costs as much as several moves, so each iteration moves
/// 64 words. The alignment keeps the loop within one page of code: QEMU cannot chain its translated
/// blocks across pages (translator_use_goto_tb), which makes an iteration far slower.
[[gnu::noinline, gnu::aligned(2048)]] void move_words(std::byte* to, const std::byte* from,
                                                      size_t size) {
    constexpr size_t stride = 64 * sizeof(uint64_t);
    for (; size >= stride; size -= stride, to += stride, from += stride) {
#pragma GCC unroll 64
        for (size_t offset = 0; offset < stride; offset += sizeof(uint64_t)) {
            uint64_t word = 0;
            std::memcpy(&word, from + offset, sizeof word);
            // This keeps the compiler from turning the loop into vector instructions, or into
            // memcpy.
            asm("" : "+r"(word));
            std::memcpy(to + offset, &word, sizeof word);
        }
    }
    std::memcpy(to, from, size);
}

/// Whether two buffers compete for the same entries of the direct-mapped TLB. That is common,
/// because two ranks of one program often have their buffers at the same address.
bool share_entries(const std::byte* one, const std::byte* other) {
    return (address_of(one) - address_of(other) + page_size) % smallest_tlb_reach < 2 * page_size;
}

/// If the buffers compete for TLB entries, every move would miss. So each page is then copied by
/// way of a page that uses another entry.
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

uint64_t best_ticks(CopyRoutine routine) {
    constexpr size_t sample = 16 * kib;
    static std::array<std::byte, 2 * sample> scratch;
    uint64_t best = UINT64_MAX;
    for (int attempt = 0; attempt < 8; attempt++) {
        const uint64_t start = sys::arch::ticks();
        asm volatile("" : "+r"(routine) : : "memory"); // The compiler must make the call, here.
        routine(scratch.data(), scratch.data() + sample, sample);
        best = std::min(best, sys::arch::ticks() - start);
    }
    return best;
}

Presence presence() {
    static const Presence answer = detect(environ);
    return answer;
}

} // namespace

CopyRoutine choose_copy() {
    const bool words_win =
        presence() != Presence::absent && best_ticks(copy_words) < best_ticks(std::memcpy);
    return words_win ? copy_words : std::memcpy;
}

bool would_collide(const std::byte* one, const std::byte* other) {
    return presence() == Presence::present && share_entries(one, other);
}

/// QEMU ignores prefetch instructions. In emulated arithmetic, stores to two lines are too far
/// apart for the host to overlap their misses. These stores follow each other.
void prefetch_for_writing(MutableBytes buffer) {
    constexpr size_t stride = 16 * cache_line;
    if (buffer.size() < page_size || presence() != Presence::present) {
        return;
    }
    for (; buffer.size() >= stride; buffer = buffer.subspan(stride)) {
        volatile std::byte* bytes = buffer.data();
#pragma GCC unroll 16
        for (size_t offset = 0; offset < stride; offset += cache_line) {
            bytes[offset] = bytes[offset];
        }
    }
}

} // namespace barempi::emulator
