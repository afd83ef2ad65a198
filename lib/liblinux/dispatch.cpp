// Finds the answer to a Linux call, and tells mpirun of those that have none.
#include "liblinux/delivery.h"
#include "liblinux/signal_queue.h"

#include <sys/socket.h>

namespace barempi::liblinux {
namespace {

/// glibc, coreutils and OpenBLAS try these of their own accord and do without them, as they must on
/// an older Linux, or one without NUMA.
constexpr std::array<uint64_t, 9> optional_calls{
    __NR_rseq,  __NR_set_robust_list, __NR_clone3,
    __NR_statx, __NR_sendfile,        __NR_copy_file_range,
    __NR_mbind, __NR_get_mempolicy,   __NR_set_mempolicy};

constinit std::array<std::atomic<bool>, 512> reported{};

/// With such a socket glibc looks for nscd, before it reads /etc/passwd.
bool is_optional(const Call& call) {
    return std::ranges::count(optional_calls, call.number) != 0 ||
           (call.number == __NR_socket && call.integer(0) == AF_UNIX &&
            call.integer(1) == (SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK));
}

/// The build makes the list from the kernel's headers.
Text name_of(const Call& call) {
    switch (call.number) {
#define BAREMPI_CALL(name)                                                                         \
    case __NR_##name:                                                                              \
        return Text(#name);
#include "linux_calls.inc"
    default:
        return Text("system call ", call.number);
    }
}

} // namespace

int64_t refuse(const Call& call, std::string_view name) {
    if (process.block && call.number < reported.size() && !is_optional(call) &&
        !reported[call.number].exchange(true)) {
        proxy::tell(proxy::Kind::unsupported, call.number, text_bytes(name));
    }
    return -ENOSYS;
}

Answer answer(const Call& call) {
    for (auto group :
         {time_call, transfer_call, memory_call, thread_call, descriptor_call, path_call,
          signal_call, process_call, poll_call, timer_call, child_call, exec_call, arch_call}) {
        if (const Answer result = group(call)) {
            return result;
        }
    }
    return std::nullopt;
}

extern "C" int64_t liblinux_dispatch(const Call& call) {
    const Answer answered = answer(call);
    const int64_t result =
        answered && *answered != -ENOSYS ? *answered : refuse(call, name_of(call).view());
    if (Thread& self = current_thread(); signals::claim(self)) {
        signals::return_through_trap(self, result);
    }
    return result;
}

} // namespace barempi::liblinux
