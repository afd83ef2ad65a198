// The kernel's calls. Each checks all of its arguments before it changes anything.
#pragma once

#include "kernel/space.h"

namespace barempi::kernel {

using CallResult = Result<uint64_t, Error>;

constexpr uint64_t success = 0;

inline CallResult success_if(bool was_reachable) {
    return was_reachable ? CallResult(success) : Error::bad_address;
}

/// One call in progress.
struct Caller {
    Thread& thread;
    std::array<uint64_t, 5> arguments;

    /// The space that the first argument names, if the caller has power over it.
    Result<Space*, Error> target() const;
};

/// Returns the physical address of a word, if it is readable and aligned, so that a thread can wait
/// on it.
std::optional<Physical> resolve_word(const Space& space, uint64_t address);

/// Carries out the call that a thread has made. The thread may have ended, or be waiting, when this
/// returns.
CallResult dispatch(Thread& thread);

namespace calls {

CallResult map(const Caller& caller);
CallResult lend(const Caller& caller);
CallResult map_device(const Caller& caller);
CallResult unmap(const Caller& caller);
CallResult move(const Caller& caller);
CallResult protect(const Caller& caller);
CallResult translate(const Caller& caller);
CallResult space_write(const Caller& caller);
CallResult space_copy(const Caller& caller);

CallResult thread_set(const Caller& caller);
CallResult listen(const Caller& caller);
CallResult alert(const Caller& caller);
CallResult thread_trap(const Caller& caller);
CallResult thread_resume(const Caller& caller);

CallResult space_inspect(const Caller& caller);
CallResult space_read(const Caller& caller);
CallResult thread_inspect(const Caller& caller);

CallResult port(const Caller& caller);
CallResult stage(const Caller& caller);
CallResult restart(const Caller& caller);

} // namespace calls

} // namespace barempi::kernel
