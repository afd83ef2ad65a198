// What a process asks about itself and its machine, and its end.
#include "liblinux/descriptors.h"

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
    // Before 2.36, glibc ends a program whose kernel seems older than the one it was built for.
    set(out->release, "5.10.0-barempi-" BAREMPI_VERSION);
    set(out->version, BAREMPI_VERSION);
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
    const uint64_t value = resource == RLIMIT_STACK    ? process.stack_size
                           : resource == RLIMIT_NOFILE ? most_descriptors
                                                       : RLIM64_INFINITY;
    if (out) {
        *out = {value, value};
    }
    return wanted && wanted->rlim_cur > value ? -EPERM : 0;
}

} // namespace

Answer process_call(const Call& call) {
    switch (call.number) {
    case __NR_exit_group:
        kernel::exit(sys::Cause::exited, call.integer(0));
    case __NR_getpid:
        return process.id;
    case __NR_getppid:
        return 1;
    case __NR_getuid:
    case __NR_geteuid:
    case __NR_getgid:
    case __NR_getegid:
        return user_id;
    case __NR_uname:
        return describe_system(call.pointer<new_utsname>(0));
    case __NR_sysinfo:
        return describe_memory(call.pointer<struct sysinfo>(0));
    case __NR_prlimit64:
        return limit(call.integer(1), call.pointer<rlimit64>(2), call.pointer<rlimit64>(3));
    case __NR_getrandom:
        kernel::random({call.pointer<std::byte>(0), call.arguments[1]});
        return call.arguments[1];
    default:
        return std::nullopt;
    }
}

} // namespace barempi::liblinux
