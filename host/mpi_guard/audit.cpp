// Ends a native rank that loads another MPI, which would find no launcher of its own and quietly
// run as a world of one.
//
// mpirun names this library in LD_AUDIT (see rtld-audit(7)). So the dynamic linker tells it of each
// library that is loaded, at the start or by `dlopen`, in the rank and in the programs that it
// runs.
#include "libchannel/native.h"

#include <cstring>
#include <fcntl.h>
#include <link.h>
#include <string_view>
#include <sys/mman.h>
#include <unistd.h>

namespace barempi::host {
namespace {

/// The names of a library's dynamic symbols, each ended by a zero.
std::string_view symbol_names(const link_map& library) {
    uintptr_t address = 0;
    size_t size = 0;
    for (const Elf64_Dyn* entry = library.l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        address = entry->d_tag == DT_STRTAB ? entry->d_un.d_ptr : address;
        size = entry->d_tag == DT_STRSZ ? entry->d_un.d_val : size;
    }
    // The linker has relocated the address only if the dynamic section can be written.
    return {pointer_to<const char>(address < library.l_addr ? address + library.l_addr : address),
            size};
}

/// A library that was linked with `mpicc -shared` has ours in it, whatever its name.
bool is_other_mpi(const link_map& library) {
    using namespace std::string_view_literals;
    const char* slash = std::strrchr(library.l_name, '/');
    if (!std::string_view(slash ? slash + 1 : library.l_name).starts_with("libmpi")) {
        return false;
    }
    const std::string_view names = symbol_names(library);
    return names.find("MPI_Init\0"sv) != std::string_view::npos &&
           names.find("barempi") == std::string_view::npos;
}

/// Maps the rank's channel block through the proxy's descriptor for it, since a wrapper script may
/// have closed ours and reused its number.
channel::Block* map_block(const channel::NativeSlave& slave) {
    std::array<char, 64> path{};
    std::snprintf(path.data(), path.size(), "/proc/%d/fd/%d", slave.proxy_process, slave.block);
    const int file = open(path.data(), O_RDWR | O_CLOEXEC);
    if (file < 0) {
        return nullptr;
    }
    void* memory =
        mmap(nullptr, sizeof(channel::Block), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    return memory == MAP_FAILED ? nullptr : static_cast<channel::Block*>(memory);
}

/// Ends the rank, and writes the reason into its shared state, so that the job fails even if a
/// script ignores the exit status.
void end_rank(const char* library) {
    const char* variable = std::getenv(channel::NativeSlave::variable);
    const auto slave = variable ? channel::NativeSlave::from_text(variable) : std::nullopt;
    if (!slave) {
        return;
    }
    channel::Block* block = map_block(*slave);
    const bool has_joined = block && block->state.phase != formats::Phase::before_init &&
                            block->state.phase != formats::Phase::aborted;
    const bool is_spawned = block && block->facts.world.parent != formats::ProcessId::none;
    if (has_joined || (slave->count == 1 && !is_spawned)) { // A world of one is then right.
        return;
    }
    decltype(channel::RankState::abort_reason) reason{};
    std::snprintf(reason.data(), reason.size(),
                  "it has loaded another MPI (%.200s), under which each rank would be a world of "
                  "one; rebuild it with BareMPI's mpicc, or use that MPI's mpirun",
                  library);
    if (block) {
        block->state.abort_reason = reason;
        block->state.code = 1;
        block->state.phase = formats::Phase::aborted;
    } else {
        dprintf(STDERR_FILENO, "BareMPI: %s\n", reason.data());
    }
    _exit(1);
}

} // namespace
} // namespace barempi::host

/// The first version of the interface has all that we use.
unsigned la_version(unsigned /*newest*/) {
    return 1;
}

/// Returns which of the library's bindings to audit: none, so calls cost nothing.
unsigned la_objopen(link_map* map, Lmid_t /*lmid*/, uintptr_t* /*cookie*/) {
    if (barempi::host::is_other_mpi(*map)) {
        barempi::host::end_rank(map->l_name);
    }
    return 0;
}
