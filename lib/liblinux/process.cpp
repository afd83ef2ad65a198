// What a process asks about itself and its machine, and its end.
#include "liblinux/linux.h"

#include <linux/sysinfo.h>
#include <linux/utsname.h>
#include <sys/resource.h>

namespace barempi::liblinux {
namespace {

namespace kernel = sys::kernel;

int64_t describe_system(new_utsname* out) {
    auto set = [](std::span<char> field, std::string_view text) {
        std::ranges::copy(text.substr(0, field.size() - 1), field.begin());
    };
    *out = {};
    set(out->sysname, "BareMPI");
    set(out->nodename, process.block ? field_text(process.block->facts.node_name) : "");
    set(out->release, BAREMPI_VERSION);
    set(out->machine, sys::arch::name);
    return 0;
}

int64_t describe_memory(struct sysinfo* out) {
    *out = {};
    out->uptime = static_cast<long>(kernel::now() / second);
    out->totalram = kernel::info().total_pages;
    out->freeram = kernel::info().free_pages.load(std::memory_order_relaxed);
    out->mem_unit = sys::page_size;
    return 0;
}

/// Limits are set when a job starts (mpirun --stack), and cannot be changed.
int64_t limit(int resource, const rlimit64* wanted, rlimit64* out) {
    const uint64_t value = resource == RLIMIT_STACK ? process.stack_size : RLIM64_INFINITY;
    if (out) {
        *out = {value, value};
    }
    return wanted && wanted->rlim_cur > value ? -EPERM : 0;
}

channel::Cores cores() {
    return process.block ? process.block->facts.cores : channel::Cores{};
}

int64_t affinity(uint64_t size, uint64_t* out) {
    if (size < sizeof(uint64_t)) {
        return -EINVAL;
    }
    *out = UINT64_MAX >> (64 - cores().count) << cores().first;
    return sizeof(uint64_t);
}

} // namespace

Answer process_call(const Call& call) {
    switch (call.number) {
    case __NR_exit:
    case __NR_exit_group:
        kernel::exit(sys::Cause::exited, call.integer(0));
    case __NR_getpid:
    case __NR_gettid:
    case __NR_set_tid_address:
        return process.id;
    case __NR_getppid:
        return 1;
    case __NR_getuid:
    case __NR_geteuid:
    case __NR_getgid:
    case __NR_getegid:
        return 1000;
    case __NR_uname:
        return describe_system(call.pointer<new_utsname>(0));
    case __NR_sysinfo:
        return describe_memory(call.pointer<struct sysinfo>(0));
    case __NR_prlimit64:
        return limit(call.integer(1), call.pointer<rlimit64>(2), call.pointer<rlimit64>(3));
    case __NR_sched_getaffinity:
        return affinity(call.arguments[1], call.pointer<uint64_t>(2));
    case __NR_getcpu:
        if (auto* core = call.pointer<uint32_t>(0)) {
            *core = cores().main();
        }
        if (auto* memory_node = call.pointer<uint32_t>(1)) {
            *memory_node = 0;
        }
        return 0;
    case __NR_sched_yield:
        kernel::yield();
        return 0;
    case __NR_getrandom:
        kernel::random({call.pointer<std::byte>(0), call.arguments[1]});
        return call.arguments[1];
    default:
        return std::nullopt;
    }
}

} // namespace barempi::liblinux
