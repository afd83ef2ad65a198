// Finds the answer to a Linux call, and tells mpirun of those that have none.
#include "liblinux/linux.h"
#include "liblinux/proxy.h"

namespace barempi::liblinux {
namespace {

/// glibc tries these of its own accord and does without them, so they explain no failure.
constexpr std::array<uint64_t, 6> optional_calls{
    __NR_rseq, __NR_set_robust_list, __NR_clone3, __NR_statx, __NR_sendfile, __NR_copy_file_range};

constexpr std::array names{
    NamedCall{__NR_clone, "fork"},          NamedCall{__NR_execve, "execve"},
    NamedCall{__NR_openat, "open"},         NamedCall{__NR_pipe2, "pipe"},
    NamedCall{__NR_socket, "socket"},       NamedCall{__NR_socketpair, "socketpair"},
    NamedCall{__NR_setitimer, "setitimer"}, NamedCall{__NR_timer_create, "timer_create"},
};

constinit std::array<std::atomic<bool>, 512> reported{};

void report(uint64_t number) {
    if (!process.block || number >= reported.size() || reported[number].exchange(true) ||
        std::ranges::find(optional_calls, number) != optional_calls.end()) {
        return;
    }
    Text name("system call ", number);
    for (std::span<const NamedCall> table :
         {std::span<const NamedCall>(names), arch_call_names()}) {
        if (auto found = std::ranges::find(table, number, &NamedCall::number);
            found != table.end()) {
            name = Text(found->name);
        }
    }
    proxy::tell(proxy::Kind::unsupported, number, text_bytes(name.view()));
}

} // namespace

Answer answer(const Call& call) {
    for (auto group : {time_call, transfer_call, memory_call, thread_call, descriptor_call,
                       path_call, signal_call, process_call, poll_call, arch_call}) {
        if (const Answer result = group(call)) {
            return result;
        }
    }
    return std::nullopt;
}

extern "C" int64_t liblinux_dispatch(const Call& call) {
    if (const Answer result = answer(call); result && *result != -ENOSYS) {
        return *result;
    }
    report(call.number);
    return -ENOSYS;
}

} // namespace barempi::liblinux
