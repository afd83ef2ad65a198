#include "kernel/log.h"

#include "kernel/memory.h"
#include "kernel/scheduler.h"

namespace barempi::kernel {
namespace {

constinit bool is_in_line = false;

/// Relaxed: its readers run on the same core.
void append(char character) {
    const uint64_t size = node_info.log_size.load(std::memory_order_relaxed);
    node_info.log[size % node_info.log.size()] = character;
    node_info.log_size.store(size + 1, std::memory_order_relaxed);
}

} // namespace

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
