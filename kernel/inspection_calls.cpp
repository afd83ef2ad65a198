// The calls with which the core server looks into another process.
#include "kernel/calls.h"

namespace barempi::kernel::calls {
namespace {

/// Copies a piece that lies within one of the target's pages.
bool copy_out(const Space& target, UserAddress from, uint64_t size, const Caller& caller,
              UserAddress to) {
    const auto frame = target.resolve(from, Access::read);
    return frame && size <= page_size - from.value % page_size &&
           caller.thread.space.write(to, {static_cast<std::byte*>(Memory::at(*frame)), size});
}

} // namespace

CallResult space_inspect(const Caller& caller) {
    auto space = caller.target();
    if (!space) {
        return space.error();
    }
    return success_if(
        caller.thread.space.write({caller.arguments[1]}, bytes_of((*space)->ending())));
}

CallResult space_read(const Caller& caller) {
    auto space = caller.target();
    if (!space) {
        return space.error();
    }
    return success_if(copy_out(**space, {caller.arguments[1]}, caller.arguments[2], caller,
                               {caller.arguments[3]}));
}

CallResult thread_inspect(const Caller& caller) {
    auto space = caller.target();
    if (!space) {
        return space.error();
    }
    const auto registers = (*space)->halt_thread(caller.arguments[1]);
    const UserAddress sample{caller.arguments[2]};
    if (!registers || !caller.thread.space.write(sample, bytes_of(*registers))) {
        return Error::invalid;
    }
    const UserAddress from{align_down(registers->stack, page_size)};
    const UserAddress to = sample + offsetof(sys::ThreadSample, stack);
    uint64_t done = 0;
    while (done < sizeof(sys::ThreadSample::stack) &&
           copy_out(**space, from + done, page_size, caller, to + done)) {
        done += page_size;
    }
    return done;
}

} // namespace barempi::kernel::calls
