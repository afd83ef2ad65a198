#include "host/mpi_guard/rank.h"

#include <cstdarg>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

namespace barempi::host {
namespace {

std::optional<channel::NativeSlave> slave;

/// Maps the rank's channel block through the proxy's descriptor for it, since a wrapper script may
/// have closed ours and reused its number.
channel::Block* map_block() {
    std::array<char, 64> path{};
    std::snprintf(path.data(), path.size(), "/proc/%d/fd/%d", slave->proxy_process, slave->block);
    const int file = open(path.data(), O_RDWR | O_CLOEXEC);
    if (file < 0) {
        return nullptr;
    }
    void* memory =
        mmap(nullptr, sizeof(channel::Block), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    return memory == MAP_FAILED ? nullptr : static_cast<channel::Block*>(memory);
}

} // namespace

bool find_rank() {
    const char* variable = std::getenv(channel::NativeSlave::variable);
    slave = variable ? channel::NativeSlave::from_text(variable) : std::nullopt;
    return slave.has_value();
}

bool may_be_a_world_of_one() {
    const channel::Block* block = map_block();
    const bool has_joined = block && block->state.phase != formats::Phase::before_init &&
                            block->state.phase != formats::Phase::aborted;
    const bool is_spawned = block && block->facts.world.parent != formats::ProcessId::none;
    return has_joined || (slave->count == 1 && !is_spawned);
}

void end_rank(const char* format, ...) {
    decltype(channel::RankState::abort_reason) reason{};
    va_list arguments;
    va_start(arguments, format);
    std::vsnprintf(reason.data(), reason.size(), format, arguments);
    va_end(arguments);
    if (channel::Block* block = map_block()) {
        block->state.abort_reason = reason;
        block->state.code = 1;
        block->state.phase = formats::Phase::aborted;
    } else {
        dprintf(STDERR_FILENO, "BareMPI: %s\n", reason.data());
    }
    _exit(1);
}

} // namespace barempi::host
