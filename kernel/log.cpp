#include "kernel/log.h"

#include "kernel/invariant.h"
#include "kernel/memory.h"
#include "kernel/scheduler.h"

namespace barempi::kernel {
namespace {

constinit bool is_in_line = false;

/// Relaxed accesses are enough, because the log's readers run on the same core as its writer.
void append(char character) {
    const uint64_t size = node_info.log_size.load(std::memory_order_relaxed);
    node_info.log[size % node_info.log.size()] = character;
    node_info.log_size.store(size + 1, std::memory_order_relaxed);
}

} // namespace

void invariant_broken(std::string_view invariant) {
    panic("an invariant is broken: ", invariant);
}

void remember(std::string_view text) {
    for (const char character : text) {
        if (!is_in_line) {
            const uint64_t tenths = now() / (100 * millisecond);
            std::ranges::for_each(Text("[", tenths / 10, ".", tenths % 10, "] ").view(), append);
        }
        append(character);
        is_in_line = character != '\n';
    }
}

} // namespace barempi::kernel
