#include "test/lib/libmpi/fake/fiber.h"

#include <sanitizer/asan_interface.h>
#include <sanitizer/common_interface_defs.h>
#include <sys/mman.h>

// AddressSanitizer has to be told of each switch. Without it, these are null.
#pragma weak __sanitizer_start_switch_fiber
#pragma weak __sanitizer_finish_switch_fiber
#pragma weak __asan_unpoison_memory_region

namespace barempi::mpi::fake {
namespace {

constexpr size_t stack_size = size_t{512} << 10;

Fiber* resumed = nullptr;

} // namespace

Fiber::Fiber(std::function<void()> body) : body_(std::move(body)) {
    void* stack = mmap(nullptr, stack_size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED) {
        throw std::bad_alloc();
    }
    own_.stack = stack;
    own_.stack_size = stack_size;
    getcontext(&own_.registers);
    own_.registers.uc_stack = {.ss_sp = stack, .ss_flags = 0, .ss_size = stack_size};
    makecontext(&own_.registers, enter, 0);
}

/// The last frames never return, and so leave their marks in the sanitizer's shadow.
Fiber::~Fiber() {
    if (__asan_unpoison_memory_region) {
        __asan_unpoison_memory_region(own_.stack, stack_size);
    }
    munmap(const_cast<void*>(own_.stack), stack_size);
}

void Fiber::resume() {
    resumed = this;
    switch_to(caller_, own_);
}

void Fiber::enter() {
    Fiber& self = *resumed;
    if (__sanitizer_finish_switch_fiber) {
        __sanitizer_finish_switch_fiber(nullptr, &self.caller_.stack, &self.caller_.stack_size);
    }
    self.body_();
    self.has_ended_ = true;
    self.suspend();
}

/// With `swapcontext`, the sanitizer would forget which parts of the stacks are dead.
void Fiber::switch_to(Context& from, Context& to) const {
    void* fake_stack = nullptr;
    volatile bool is_back = false;
    getcontext(&from.registers);
    if (!is_back) {
        is_back = true;
        if (__sanitizer_start_switch_fiber) {
            __sanitizer_start_switch_fiber(has_ended_ ? nullptr : &fake_stack, to.stack,
                                           to.stack_size);
        }
        setcontext(&to.registers);
    }
    if (__sanitizer_finish_switch_fiber) {
        __sanitizer_finish_switch_fiber(fake_stack, nullptr, nullptr);
    }
}

} // namespace barempi::mpi::fake
