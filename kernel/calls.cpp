// The table of calls, and those that concern spaces, threads and waiting.
#include "kernel/calls.h"

#include "kernel/log.h"
#include "kernel/random.h"
#include "kernel/scheduler.h"
#include "kernel/wait.h"

namespace barempi::kernel {
namespace {

CallResult outcome(Error error) {
    return error == Error::none ? CallResult(success) : error;
}

CallResult log(const Caller& caller) {
    // A serial port is slow and the lock is held, so take little at a time.
    std::array<std::byte, 32> buffer{};
    auto text = std::span(buffer).first(std::min(caller.arguments[1], buffer.size()));
    if (!caller.thread.space.read({caller.arguments[0]}, text)) {
        return Error::bad_address;
    }
    remember(as_text(text));
    if (caller.arguments[2] != 0) {
        board::write_console(as_text(text));
    }
    return text.size();
}

CallResult random(const Caller& /*caller*/) {
    return random_word();
}

CallResult space_create(const Caller& caller) {
    const uint64_t priority = caller.arguments[0];
    const uint64_t first_core = caller.arguments[1];
    const uint64_t core_count = caller.arguments[2];
    if (priority > static_cast<uint64_t>(sys::Priority::application) || core_count == 0 ||
        !fits(first_core, core_count, cores().size())) {
        return Error::invalid;
    }
    const CoreMask mask = UINT64_MAX >> (64 - core_count) << first_core;
    auto id = Space::create({sys::Priority{priority}, mask});
    return id ? CallResult(static_cast<uint64_t>(*id)) : id.error();
}

CallResult space_destroy(const Caller& caller) {
    const sys::SpaceId id{caller.arguments[0]};
    if (!Space::find(id) || Space::find(id)->is_first()) {
        return Error::invalid;
    }
    Space::destroy(id);
    return success;
}

CallResult space_alias(const Caller& caller) {
    auto space = caller.target();
    return outcome(space ? (*space)->take_slot(caller.arguments[1]) : Error::invalid);
}

CallResult space_stop(const Caller& caller) {
    auto space = caller.target();
    const auto cause = static_cast<sys::Cause>(caller.arguments[1]);
    if (!space) {
        return space.error();
    }
    if (cause == sys::Cause::running || cause > sys::Cause::left) {
        return Error::invalid;
    }
    (*space)->stop({cause, static_cast<int32_t>(caller.arguments[2]), caller.arguments[3],
                    caller.arguments[4]},
                   &caller.thread);
    return success;
}

CallResult thread_create(const Caller& caller) {
    auto space = caller.target();
    [[maybe_unused]] const auto [id, core, entry, stack, argument] = caller.arguments;
    if (!space) {
        return space.error();
    }
    if (entry >= sys::layout::process_size || stack > sys::layout::process_size) {
        return Error::bad_address;
    }
    if (core >= cores().size() || ((*space)->rights().cores & cores()[core]->mask()) == 0) {
        return Error::denied;
    }
    return outcome(
        (*space)->start_thread(*cores()[core], {entry}, {stack}, argument, caller.thread.priority));
}

CallResult wait(const Caller& caller) {
    const uint64_t count = caller.arguments[1];
    if (count > sys::max_wait_words) {
        return Error::invalid;
    }
    std::array<sys::WaitWord, sys::max_wait_words> requests{};
    if (!caller.thread.space.read({caller.arguments[0]},
                                  std::as_writable_bytes(std::span(requests).first(count)))) {
        return Error::bad_address;
    }
    std::array<Physical, sys::max_wait_words> words;
    for (size_t i = 0; i < count; i++) {
        auto word = resolve_word(caller.thread.space, address_of(requests[i].word));
        if (!word) {
            return Error::bad_address;
        }
        // Relaxed: a waker changes the word before it takes the lock that is held here.
        if (static_cast<std::atomic<uint32_t>*>(Memory::at(*word))
                ->load(std::memory_order_relaxed) != requests[i].expected) {
            return success;
        }
        words[i] = *word;
        const uint64_t line =
            (word->value - arch::image_address(&node_info.interrupts).value) / sizeof(uint32_t);
        if (line < sys::interrupt_lines && caller.thread.priority == sys::Priority::server) {
            board::unmask_interrupt(line);
        }
    }
    if (std::exchange(caller.thread.is_alerted, false)) {
        return Error::alerted;
    }
    begin_waiting(caller.thread, std::span(words).first(count), caller.arguments[2]);
    return success;
}

CallResult wake_word(const Caller& caller) {
    auto word = resolve_word(caller.thread.space, caller.arguments[0]);
    if (!word) {
        return Error::bad_address;
    }
    const uint64_t woken = wake(*word, caller.arguments[1]);
    if (caller.arguments[2] != 0) {
        delay_servers(caller.thread.core, caller.arguments[2]);
    }
    return woken;
}

CallResult yield_core(const Caller& caller) {
    caller.thread.context.set_result(success);
    yield(caller.thread);
    return success;
}

CallResult thread_exit(const Caller& caller) {
    Space& space = caller.thread.space;
    const auto word = resolve_word(space, caller.arguments[0]);
    if (word && space.write({caller.arguments[0]}, bytes_of(uint32_t{0}))) {
        wake(*word, UINT64_MAX);
    }
    space.end_thread(caller.thread);
    return success;
}

CallResult cpu_time(const Caller& caller) {
    const Nanoseconds time = now();
    std::ranges::for_each(cores(), [&](Core* core) { charge(*core, time); });
    return caller.arguments[0] != 0 ? caller.thread.space.cpu_time : caller.thread.cpu_time;
}

CallResult flush_tlb(const Caller& caller) {
    caller.thread.core.stale_translations = true;
    return success;
}

enum class Right : uint8_t { anyone, servers, first_process };

struct Handler {
    sys::Call call;
    CallResult (*function)(const Caller&);
    Right right = Right::anyone;
};

constexpr std::array handlers{
    Handler{sys::Call::log, log, Right::servers},
    Handler{sys::Call::random, random},
    Handler{sys::Call::space_create, space_create, Right::first_process},
    Handler{sys::Call::space_destroy, space_destroy, Right::first_process},
    Handler{sys::Call::space_alias, space_alias, Right::first_process},
    Handler{sys::Call::space_write, calls::space_write, Right::first_process},
    Handler{sys::Call::space_inspect, calls::space_inspect, Right::first_process},
    Handler{sys::Call::space_stop, space_stop},
    Handler{sys::Call::map, calls::map},
    Handler{sys::Call::lend, calls::lend, Right::first_process},
    Handler{sys::Call::map_device, calls::map_device, Right::first_process},
    Handler{sys::Call::unmap, calls::unmap},
    Handler{sys::Call::protect, calls::protect},
    Handler{sys::Call::translate, calls::translate, Right::first_process},
    Handler{sys::Call::thread_create, thread_create},
    Handler{sys::Call::thread_set, calls::thread_set},
    Handler{sys::Call::wait, wait},
    Handler{sys::Call::wake, wake_word},
    Handler{sys::Call::yield, yield_core},
    Handler{sys::Call::thread_exit, thread_exit},
    Handler{sys::Call::cpu_time, cpu_time},
    Handler{sys::Call::space_read, calls::space_read, Right::first_process},
    Handler{sys::Call::thread_inspect, calls::thread_inspect, Right::first_process},
    Handler{sys::Call::flush_tlb, flush_tlb},
    Handler{sys::Call::move, calls::move},
    Handler{sys::Call::space_copy, calls::space_copy, Right::first_process},
    Handler{sys::Call::listen, calls::listen},
    Handler{sys::Call::alert, calls::alert},
    Handler{sys::Call::thread_trap, calls::thread_trap},
    Handler{sys::Call::thread_resume, calls::thread_resume},
    Handler{sys::Call::port, calls::port, Right::servers},
    Handler{sys::Call::stage, calls::stage, Right::servers},
    Handler{sys::Call::restart, calls::restart, Right::servers},
};

static_assert(std::ranges::all_of(handlers,
                                  [](const Handler& handler) {
                                      return static_cast<uint64_t>(handler.call) ==
                                             sys::first_call + (&handler - handlers.data());
                                  }),
              "the table is in the order of the call numbers");

} // namespace

std::optional<Physical> resolve_word(const Space& space, uint64_t address) {
    return address % sizeof(uint32_t) == 0 ? space.resolve({address}, Access::read) : std::nullopt;
}

Result<Space*, Error> Caller::target() const {
    const sys::SpaceId id{arguments[0]};
    if (id == sys::SpaceId::self) {
        return &thread.space;
    }
    if (!thread.space.is_first()) {
        return Error::denied;
    }
    if (Space* space = Space::find(id)) {
        return space;
    }
    return Error::invalid;
}

CallResult dispatch(Thread& thread) {
    const uint64_t index = thread.context.call_number() - sys::first_call;
    if (index >= handlers.size()) {
        return Error::invalid;
    }
    const Right right = thread.space.is_first()                    ? Right::first_process
                        : thread.priority == sys::Priority::server ? Right::servers
                                                                   : Right::anyone;
    if (right < handlers[index].right) {
        return Error::denied;
    }
    return handlers[index].function({thread, thread.context.call_arguments()});
}

} // namespace barempi::kernel
