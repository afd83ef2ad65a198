// AArch64 has no Linux calls beyond the generic ones, so this file only supplies its way of
// starting a thread.
#include "liblinux/threads.h"

namespace barempi::liblinux {
namespace {

/// What entry.S has stored.
struct Frame {
    Call call;
    std::array<uint64_t, 12> others;
    uint64_t link, flags, unused;
};

static_assert(sizeof(Frame) == 176);

} // namespace

Answer arch_call(const Call& /*call*/) {
    return std::nullopt;
}

Text arch_cpu_lines() {
    return Text("Features\t: fp asimd\nCPU architecture: 8\n");
}

CloneRequest clone_request(const Call& call) {
    return {call.arguments[0], call.arguments[1], call.pointer<int32_t>(2),
            call.pointer<std::atomic<uint32_t>>(4), call.arguments[3]};
}

uint64_t thread_pointer() {
    return address_of(__builtin_thread_pointer());
}

uint64_t thread_pointer_if_any() {
    return thread_pointer();
}

/// A new thread has no caller, so its link register can carry the address at which it resumes. The
/// frame's unused word carries the floating-point modes, which the thread inherits.
uint64_t copy_call_frame(const Call& call, uint64_t stack) {
    Frame& copy = *pointer_to<Frame>(stack - sizeof(Frame));
    copy = reinterpret_cast<const Frame&>(call);
    asm volatile("mrs %0, tpidrro_el0; mrs %1, fpcr" : "=r"(copy.link), "=r"(copy.unused));
    return address_of(&copy);
}

} // namespace barempi::liblinux
