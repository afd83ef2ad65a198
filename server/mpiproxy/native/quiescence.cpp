#include "server/mpiproxy/native/quiescence.h"

#include "libbase/bytes.h"
#include "libbase/range_set.h"
#include "server/mpiproxy/native/procfs.h"

#include <algorithm>
#include <csignal>
#include <linux/futex.h>
#include <sstream>
#include <sys/syscall.h>

namespace barempi::proxy {
namespace {

// The names in /proc/PID/maps of the proxy's memory, libmpi's windows, and an anonymous mapping.
constexpr std::string_view proxy_memory = "/memfd:barempi (deleted)";
constexpr std::string_view window_memory = "/memfd:barempi window (deleted)";
constexpr std::string_view anonymous_memory = "/dev/zero (deleted)";

struct FutexWait {
    uint64_t word;
    bool is_private; ///< Only a thread of the same process can wake it.
    uint64_t stack_pointer;
};

struct SharedMapping {
    Range addresses;
    Outsiders::File file;
    std::string name;
};

/// Parses /proc/TID/syscall, which has the call's number, its six arguments and the stack pointer.
/// A futex's arguments begin with its word, its operation, a value and its timeout.
std::optional<FutexWait> untimed_futex_wait(pid_t thread) {
    std::istringstream fields(procfs::text_of(thread, "syscall"));
    long number = 0;
    std::array<uint64_t, 7> values{};
    fields >> number >> std::hex;
    for (uint64_t& value : values) {
        fields >> value;
    }
    if (!fields || number != SYS_futex || values[3] != 0) {
        return std::nullopt;
    }
    return FutexWait{values[0], (values[1] & FUTEX_PRIVATE_FLAG) != 0, values[6]};
}

/// Whether a wait is inside an MPI call. Only a rank can end such a wait, since neither a signal
/// handler nor a child may call MPI.
bool is_in_mpi(const FutexWait& wait, const channel::RankState& state) {
    constexpr uint64_t near = 8 * kib; // Half of the smallest stack that a thread can have.
    return std::ranges::any_of(state.sleeps, [&](const formats::WaitReport& sleep) {
        return sleep.kind != formats::WaitReport::Kind::none &&
               std::min(sleep.stack - wait.stack_pointer, wait.stack_pointer - sleep.stack) < near;
    });
}

/// Returns the signals that can reach a sleeping process from outside, as a mask like those of
/// `status`. Handlers for the others do not count, and a runtime such as gfortran's has many.
uint64_t outside_signals() {
    uint64_t mask = UINT64_MAX;
    auto leave_out = [&](int signal) { mask &= ~(uint64_t{1} << (signal - 1)); };
    // SIGQUIT asks for a core dump. The rest come of what the process itself does.
    for (const int signal : {SIGQUIT, SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGSEGV, SIGPIPE,
                             SIGXCPU, SIGXFSZ, SIGVTALRM, SIGPROF, SIGSYS}) {
        leave_out(signal);
    }
    // The C library keeps these for use between its threads.
    for (int signal = SIGSYS + 1; signal < SIGRTMIN; signal++) {
        leave_out(signal);
    }
    return mask;
}

/// Parses /proc/PID/maps, whose lines have begin-end, permissions, offset, device, inode and name.
std::vector<SharedMapping> shared_mappings_of(pid_t process) {
    std::vector<SharedMapping> mappings;
    std::istringstream lines(procfs::text_of(process, "maps"));
    for (std::string line; std::getline(lines, line);) {
        if (line.find("s ") != line.find(' ') + 4) {
            continue;
        }
        SharedMapping& mapping = mappings.emplace_back();
        std::istringstream fields(line);
        std::string skipped;
        (fields >> std::hex >> mapping.addresses.begin).ignore() >> mapping.addresses.end;
        fields >> skipped >> skipped >> mapping.file.first >> std::dec >> mapping.file.second;
        std::getline(fields >> std::ws, mapping.name);
    }
    return mappings;
}

/// Whether a process outside the job could write this memory. Any process may open memory that has
/// a name, but nameless memory is shared only through `fork`.
bool is_open_to(Outsiders& outsiders, const SharedMapping& memory) {
    return (memory.name != anonymous_memory && memory.name != window_memory) ||
           outsiders.have_mapped(memory.file);
}

bool can_end_from_outside(pid_t process, const std::vector<FutexWait>& waits, bool has_handler,
                          Outsiders& outsiders) {
    const std::vector<SharedMapping> mappings = shared_mappings_of(process);
    return std::ranges::any_of(waits, [&](const FutexWait& wait) {
        const auto memory = std::ranges::find_if(mappings, [&](const SharedMapping& mapping) {
            return mapping.addresses.covers({wait.word, wait.word + sizeof(uint32_t)});
        });
        if (wait.is_private || memory == mappings.end()) {
            return has_handler;
        }
        // What sleeps on the proxy's memory is libmpi's progress thread, on its doorbell.
        return memory->name != proxy_memory && (has_handler || is_open_to(outsiders, *memory));
    });
}

} // namespace

bool Outsiders::have_mapped(const File& file) {
    if (!mapped_) {
        mapped_.emplace();
        for (const pid_t process : procfs::processes()) {
            if (ranks_.contains(process)) {
                continue;
            }
            for (const SharedMapping& mapping : shared_mappings_of(process)) {
                mapped_->insert(mapping.file);
            }
        }
    }
    return mapped_->contains(file);
}

std::optional<uint64_t> switches_at_rest(pid_t process, const channel::RankState& state,
                                         Outsiders& outsiders) {
    uint64_t switches = 0;
    uint64_t handled_signals = 0;
    std::vector<FutexWait> waits_outside_mpi;
    for (const pid_t thread : procfs::threads_of(process)) {
        const auto wait = untimed_futex_wait(thread);
        const std::string status = wait ? procfs::text_of(thread, "status") : "";
        if (!wait || !procfs::shows_state(status, "S")) {
            return std::nullopt;
        }
        auto number = [&](std::string_view label, int base) {
            return std::strtoull(procfs::field_of(status, label).c_str(), nullptr, base);
        };
        switches += number("voluntary_ctxt_switches", 10);
        handled_signals |= number("SigCgt", 16) & ~number("SigBlk", 16);
        if (!is_in_mpi(*wait, state)) {
            waits_outside_mpi.push_back(*wait);
        }
    }
    const bool has_handler = (handled_signals & outside_signals()) != 0;
    if (switches == 0 ||
        (!waits_outside_mpi.empty() &&
         can_end_from_outside(process, waits_outside_mpi, has_handler, outsiders))) {
        return std::nullopt;
    }
    return switches;
}

} // namespace barempi::proxy
