#include "libcore/guarded_copy.h"

#include "libplatform/copy.h"
#include "libsys/abi.h"

#include <csetjmp>
#include <csignal>

namespace barempi::core {
namespace {

sigjmp_buf before_copy;
volatile bool is_copying = false;

void on_fault(int signal, siginfo_t* information, void* /*context*/) {
    if (is_copying && address_of(information->si_addr) >= sys::layout::alias(0)) {
        siglongjmp(before_copy, 1);
    }
    std::signal(signal, SIG_DFL); // The instruction faults again, and that ends the process.
}

} // namespace

/// The signal stays unblocked, so that a copy need not save the mask.
void catch_faults_of_copies() {
    struct sigaction action {};
    action.sa_sigaction = on_fault;
    action.sa_flags = SA_SIGINFO | SA_NODEFER;
    sigaction(SIGSEGV, &action, nullptr);
}

bool guarded_copy(std::byte* to, const std::byte* from, size_t size) {
    if (sigsetjmp(before_copy, 0) != 0) {
        is_copying = false;
        return false;
    }
    is_copying = true;
    std::atomic_signal_fence(std::memory_order_seq_cst); // Pairs with `on_fault`.
    sys::copy(to, from, size);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    is_copying = false;
    return true;
}

} // namespace barempi::core
