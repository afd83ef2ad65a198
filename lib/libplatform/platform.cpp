#include "libplatform/platform.h"

#include "libplatform/copy.h"
#include "libsys/kernel.h"

#include <cstdlib>
#include <ctime>
#include <linux/futex.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

namespace barempi::sys {

bool on_node() {
    static const bool answer = getauxval(auxiliary::stack_size) != 0;
    return answer;
}

Nanoseconds now() {
    if (on_node()) {
        return kernel::now();
    }
    timespec time{};
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * second + time.tv_nsec;
}

void wait(const std::atomic<uint32_t>& word, uint32_t value) {
    if (on_node()) {
        kernel::wait({&word, value});
    } else {
        syscall(SYS_futex, &word, FUTEX_WAIT, value, nullptr);
    }
}

void wake(const std::atomic<uint32_t>& word, Nanoseconds delay) {
    if (on_node()) {
        kernel::wake(word, UINT32_MAX, delay);
    } else {
        syscall(SYS_futex, &word, FUTEX_WAKE, INT32_MAX);
    }
}

void yield() {
    if (on_node()) {
        kernel::yield();
    } else {
        sched_yield();
    }
}

const std::atomic<uint32_t>& contention_flag(unsigned core) {
    static constinit const std::atomic<uint32_t> unknown = 0;
    return on_node() ? kernel::info().cores[core].contended : unknown;
}

void begin_mpi() {
    if (on_node()) {
        syscall(begin_mpi_call);
    }
}

bool commit_outbox(Range range) {
    return !on_node() || kernel::map(SpaceId::self, range, Access::read_write) == Error::none;
}

const std::byte* view_neighbour(unsigned slot, uint64_t address) {
    // An address beyond the neighbour's memory would reach the next alias. It is replaced by 0,
    // which is never mapped, so that the access faults.
    return on_node()
               ? pointer_to(layout::alias(slot) + (address < layout::process_size ? address : 0))
               : nullptr;
}

bool read_neighbour(Neighbour neighbour, uint64_t address, MutableBytes out) {
    if (const std::byte* view = view_neighbour(neighbour.slot, address)) {
        sys::copy(out.data(), view, out.size());
        return true;
    }
    while (!out.empty()) {
        const iovec local{out.data(), out.size()};
        const iovec remote{pointer_to(address), out.size()};
        const ssize_t size =
            process_vm_readv(static_cast<pid_t>(neighbour.process), &local, 1, &remote, 1, 0);
        if (size <= 0) {
            return false;
        }
        out = out.subspan(size);
        address += size;
    }
    return true;
}

/// Valgrind would take what another process has written for uninitialized.
bool accepts_writes() {
    static const bool answer = [] {
        const char* preloaded = std::getenv("LD_PRELOAD");
        return !on_node() && !(preloaded && std::strstr(preloaded, "vgpreload"));
    }();
    return answer;
}

bool write_neighbour(Neighbour neighbour, uint64_t address, Bytes data) {
    const iovec local{const_cast<std::byte*>(data.data()), data.size()};
    const iovec remote{pointer_to(address), data.size()};
    return process_vm_writev(static_cast<pid_t>(neighbour.process), &local, 1, &remote, 1, 0) ==
           std::ssize(data);
}

} // namespace barempi::sys
